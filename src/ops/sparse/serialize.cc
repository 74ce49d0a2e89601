// A sparse tensor as three strings or three variants, which is how data sets and queues carry it.
#include <algorithm>

#include "format/proto/graph_def.h"
#include "ops/list/containers.h"
#include "ops/sparse/sparse_tensor.h"

namespace ab {
namespace {

constexpr int64_t kSparseParts = 3;

struct BoxedTensor final : Object {
  static constexpr std::string_view kKind = "tensor";

  explicit BoxedTensor(Tensor given) : tensor(std::move(given)) {}
  std::string Describe() const override { return std::string(kKind); }

  Tensor tensor;
};

void Box(const Tensor& tensor, Tensor& boxes, int64_t index) {
  if (boxes.dtype() == DType::kString) {
    boxes.data<String>()[index] = SerializeTensorProto(tensor);
  } else {
    boxes.data<ObjectPtr>()[index] = std::make_shared<BoxedTensor>(tensor.Detached());
  }
}

Tensor Unbox(const Tensor& boxes, int64_t index) {
  if (boxes.dtype() == DType::kString) return ParseTensorProto(boxes.data<String>()[index]);
  return boxes.Part(index, {}).object<BoxedTensor>().tensor;
}

Op DefineSerialize(const std::string& name) {
  return Define(
      name +
      "(sparse_indices: int64, sparse_values: T, sparse_shape: int64) -> "
      "(serialized_sparse: out_type) where T: type; out_type: {string, variant} = string");
}

const Op kSerializeSparse = DefineSerialize("SerializeSparse")
                                .Shape([](Inference& c) {
                                  c.SetShape(0, {kSparseParts});
                                  CheckSparse(c, 0, 1, 2);
                                })
                                .Kernel([](Call& call) {
                                  for (int i = 0; i < kSparseParts; ++i)
                                    Box(call.input(i), call.output(0), i);
                                });

void SerializeRows(Call& call) {
  const Shape shape = DenseShape(call.input(2));
  const Coordinates coordinates(call.input(0));
  coordinates.RequireInside(shape);
  Tensor& boxes = call.Allocate(0, {shape[0], kSparseParts});
  const EntriesByRow rows(call.input(0), shape[0]);
  const int64_t rank = shape.rank() - 1;
  for (int64_t row = 0; row < shape[0]; ++row) {
    const std::span<const int64_t> entries = rows[row];
    Tensor indices(DType::kInt64, {std::ssize(entries), rank});
    Tensor values(call.input(1).dtype(), {std::ssize(entries)});
    for (int64_t i = 0; i < std::ssize(entries); ++i) {
      std::ranges::copy(coordinates[entries[i]].subspan(1), indices.data<int64_t>() + i * rank);
      CopyElements(call.input(1), entries[i], values, i, 1);
    }
    Box(indices, boxes, row * kSparseParts);
    Box(values, boxes, row * kSparseParts + 1);
    Box(call.input(2).Rows(1, rank + 1), boxes, row * kSparseParts + 2);
  }
}

const Op kSerializeManySparse = DefineSerialize("SerializeManySparse")
                                    .AllocatesOutputs()
                                    .Shape([](Inference& c) {
                                      c.SetShape(0, {kUnknown, kSparseParts});
                                      const int64_t rank = CheckSparse(c, 0, 1, 2).rank;
                                      Require(rank == kUnknown || rank > 1,
                                              "a batch of sparse tensors has a rank of at least 2");
                                    })
                                    .Kernel(SerializeRows);

// The input's outer dimensions come before those of its sparse tensors, which grow to the greatest.
void DeserializeSparse(Call& call) {
  const Tensor& boxes = call.input(0);
  const DType type = call.attrs().GetType("dtype");
  const Shape outer = boxes.shape().Slice(0, boxes.rank() - 1);
  Require(boxes.size() > 0, "there is no sparse tensor in {}", boxes);
  const Dims strides = outer.Strides();
  std::vector<int64_t> indices;
  std::vector<Tensor> values;
  std::vector<int64_t> counts;
  Shape inner;
  for (int64_t part = 0; part < outer.num_elements(); ++part) {
    const Tensor own_indices = Unbox(boxes, part * kSparseParts);
    const Tensor& own_values = values.emplace_back(Unbox(boxes, part * kSparseParts + 1));
    const Tensor sizes = Unbox(boxes, part * kSparseParts + 2);
    Require(own_indices.dtype() == DType::kInt64 && sizes.dtype() == DType::kInt64 &&
                own_values.dtype() == type && own_values.rank() == 1 && sizes.rank() == 1 &&
                own_indices.shape() == Shape{own_values.size(), sizes.size()},
            "{}, {} and {} are no sparse tensor of {}", own_indices, own_values, sizes, type);
    const Shape shape = DenseShape(sizes);
    if (part == 0) inner = shape;
    Require(shape.rank() == inner.rank(), "the shapes {} and {} differ in rank", inner, shape);
    for (int axis = 0; axis < shape.rank(); ++axis)
      inner[axis] = std::max(inner[axis], shape[axis]);
    const Coordinates coordinates(own_indices);
    for (int64_t entry = 0; entry < own_values.size(); ++entry) {
      for (int axis = 0; axis < outer.rank(); ++axis)
        indices.push_back(part / strides[axis] % outer[axis]);
      std::ranges::copy(coordinates[entry], std::back_inserter(indices));
    }
    counts.push_back(own_values.size());
  }
  const Shape whole = Concat(outer, inner);
  call.SetOutput(1, ConcatItems(type, {}, values, counts));
  call.SetOutput(0, Tensor::Of({call.output(1).size(), whole.rank()}, indices));
  call.SetOutput(2, Tensor::OfIntegers(DType::kInt64, {whole.rank()}, whole));
}

Op DefineDeserialize(std::string_view name, std::string_view type, std::string_view attrs) {
  return Define(fmt::format("{}(serialized_sparse: {}) -> (sparse_indices: int64, sparse_values: "
                            "dtype, sparse_shape: int64) where dtype: type{}",
                            name, type, attrs))
      .AllocatesOutputs()
      .Shape([](Inference& c) {
        SetSparseShapes(c, {kUnknown, kUnknown});
        const Shape& shape = c.shape_of_rank_at_least(0, 1);
        Require(Compatible(shape.back(), kSparseParts), "the input is {}, but must end in 3",
                shape);
      })
      .Kernel(DeserializeSparse);
}

const Op kDeserializeSparse = DefineDeserialize("DeserializeSparse", "Tserialized",
                                                "; Tserialized: {string, variant} = string");
const Op kDeserializeManySparse = DefineDeserialize("DeserializeManySparse", "string", "");

}  // namespace
}  // namespace ab
