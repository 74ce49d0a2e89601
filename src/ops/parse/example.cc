// Ops that turn serialized tf.train.Examples into sparse, dense and ragged tensors. The three
// differ only in where the features' names come from. A scalar input gives outputs without a batch
// axis.
#include "format/proto/example.h"

#include <algorithm>

#include "framework/op.h"

namespace ab {
namespace {

// The outputs are, in order: each sparse feature's indices, then their values, then their shapes;
// each dense feature; each ragged feature's values, then their splits. The last inputs are the
// dense features' defaults.
struct Layout {
  int sparse;
  int dense;
  int ragged;

  explicit Layout(const OpInstance& instance)
      : sparse(static_cast<int>(instance.attrs.GetTypes("sparse_types").size())),
        dense(static_cast<int>(instance.attrs.GetTypes("Tdense").size())),
        ragged(instance.op->name() == "ParseExampleV2"
                   ? static_cast<int>(instance.attrs.GetTypes("ragged_value_types").size())
                   : 0) {}

  int first_dense() const { return 3 * sparse; }
  int first_ragged() const { return 3 * sparse + dense; }
};

// A dense feature whose first dimension is unknown is padded to the batch's longest.
bool IsPadded(const Shape& shape) { return shape.rank() > 0 && shape[0] == kUnknown; }

void RequireCount(std::string_view what, int64_t count, int64_t wanted) {
  Require(Compatible(count, wanted), "there are {} {}, but must be {}", count, what, wanted);
}

void CheckDense(int index, const Shape& shape, const Shape& default_shape) {
  Require(shape.has_rank() && shape.Slice(IsPadded(shape) ? 1 : 0).is_complete(),
          "dense feature {} has the shape {}, but only the first dimension may be unknown", index,
          shape);
  const int64_t size = default_shape.num_elements();
  if (IsPadded(shape)) {
    Require(Compatible(size, 1), "dense feature {} needs one value to pad with, not {}", index,
            size);
  } else {
    Require(size <= 0 || default_shape == shape,
            "dense feature {} has the shape {}, but its default has {}", index, shape,
            default_shape);
  }
}

void SetOutputShapes(Inference& c, const Shape& batch) {
  const Layout layout(c.instance());
  const std::vector<Shape>& shapes = c.attrs().GetShapes("dense_shapes");
  RequireCount("dense_shapes", std::ssize(shapes), layout.dense);
  Require(c.num_outputs() == layout.first_ragged() + 2 * layout.ragged,
          "the attributes disagree on how many sparse or ragged features there are");
  const int64_t sparse_rank = batch.has_rank() ? batch.rank() + 1 : kUnknown;
  for (int i = 0; i < layout.sparse; ++i) {
    c.SetShape(i, {kUnknown, sparse_rank});
    c.SetShape(layout.sparse + i, {kUnknown});
    c.SetShape(2 * layout.sparse + i, {sparse_rank});
  }
  for (int i = 0; i < layout.dense; ++i) {
    CheckDense(i, shapes[i], c.partial_shape(c.num_inputs() - layout.dense + i));
    c.SetShape(layout.first_dense() + i, Concat(batch, shapes[i]));
  }
  for (int i = 0; i < layout.ragged; ++i) {
    c.SetShape(layout.first_ragged() + i, {kUnknown});
    c.SetShape(layout.first_ragged() + layout.ragged + i,
               {batch.rank() == 1 ? AddDims(batch[0], 1) : kUnknown});
  }
}

// `names` labels the examples. It may be empty.
void CheckNames(const Inference& c) {
  const int64_t count = c.partial_shape(1).num_elements();
  if (count != 0) RequireCount("names", count, c.partial_shape(0).num_elements());
}

int64_t Longest(const FeatureColumn& column) {
  int64_t longest = 0;
  for (size_t i = 0; i < column.present.size(); ++i) longest = std::max(longest, column.count(i));
  return longest;
}

Tensor SparseIndices(const FeatureColumn& column, bool is_batch) {
  Tensor indices(DType::kInt64, {column.values.size(), is_batch ? 2 : 1});
  auto* out = indices.data<int64_t>();
  for (int64_t example = 0; example < std::ssize(column.present); ++example) {
    for (int64_t i = 0; i < column.count(example); ++i) {
      if (is_batch) *out++ = example;
      *out++ = i;
    }
  }
  return indices;
}

Tensor Padded(const FeatureColumn& column, std::string_view name, const Shape& batch, Shape shape,
              const Tensor& padding) {
  const int64_t stride = shape.num_elements(1, shape.rank());
  for (size_t i = 0; i < column.present.size(); ++i) {
    Require(stride == 0 ? column.count(i) == 0 : column.count(i) % stride == 0,
            "example {}: the feature '{}' has {} values, which do not fill the shape {}", i, name,
            column.count(i), shape);
  }
  const int64_t width = Longest(column);
  shape[0] = width == 0 ? 0 : width / stride;
  Tensor dense(column.values.dtype(), Concat(batch, shape));
  for (int64_t i = 0; i < std::ssize(column.present); ++i) {
    CopyElements(column.values, column.splits[i], dense, i * width, column.count(i));
    for (int64_t j = column.count(i); j < width; ++j) {
      CopyElements(padding, 0, dense, i * width + j, 1);
    }
  }
  return dense;
}

Tensor Dense(const FeatureColumn& column, std::string_view name, const Shape& batch,
             const Shape& shape, const Tensor& fallback) {
  if (IsPadded(shape)) return Padded(column, name, batch, shape, fallback);
  const int64_t width = shape.num_elements();
  Tensor dense(column.values.dtype(), Concat(batch, shape));
  for (int64_t i = 0; i < std::ssize(column.present); ++i) {
    if (column.present[i]) {
      Require(column.count(i) == width,
              "example {}: the feature '{}' has {} values, but its shape {} takes {}", i, name,
              column.count(i), shape, width);
      CopyElements(column.values, column.splits[i], dense, i * width, width);
    } else {
      Require(fallback.size() > 0, "example {} lacks the feature '{}', which has no default", i,
              name);
      CopyElements(fallback, 0, dense, i * width, width);
    }
  }
  return dense;
}

// `names` are those of the sparse features, then the dense, then the ragged.
void ParseExamples(Call& call, const std::vector<std::string_view>& names) {
  const Layout layout(call.instance());
  const std::vector<DType>& types = call.instance().output_types;
  std::vector<FeatureSpec> specs;
  specs.reserve(names.size());
  for (int i = 0; i < std::ssize(names); ++i) {
    specs.push_back(
        {names[i], types[i < layout.sparse ? layout.sparse + i : 2 * layout.sparse + i]});
  }
  const std::vector<FeatureColumn> columns = ReadFeatures(call.input(0).values<String>(), specs);

  const Shape& batch = call.input(0).shape();
  for (int i = 0; i < layout.sparse; ++i) {
    const Shape shape = Concat(batch, {Longest(columns[i])});
    call.SetOutput(i, SparseIndices(columns[i], !batch.is_scalar()));
    call.SetOutput(layout.sparse + i, columns[i].values);
    call.SetOutput(2 * layout.sparse + i, Tensor::OfIntegers(DType::kInt64, {shape.rank()}, shape));
  }
  for (int i = 0; i < layout.dense; ++i) {
    call.SetOutput(layout.first_dense() + i,
                   Dense(columns[layout.sparse + i], names[layout.sparse + i], batch,
                         call.attrs().GetShapes("dense_shapes")[i],
                         call.input(call.num_inputs() - layout.dense + i)));
  }
  for (int i = 0; i < layout.ragged; ++i) {
    const FeatureColumn& column = columns[layout.sparse + layout.dense + i];
    const auto splits = std::span(column.splits).first(batch.is_scalar() ? 0 : batch[0] + 1);
    const int splits_output = layout.first_ragged() + layout.ragged + i;
    call.SetOutput(layout.first_ragged() + i, column.values);
    call.SetOutput(splits_output,
                   Tensor::OfIntegers(types[splits_output], {std::ssize(splits)}, splits));
  }
}

// The names are the strings of the inputs between `names` and the defaults.
void ParseWithNamesFromInputs(Call& call) {
  std::vector<std::string_view> names;
  for (int i = 2; i < call.num_inputs() - Layout(call.instance()).dense; ++i) {
    for (const String& name : call.input(i).values<String>()) names.push_back(name);
  }
  ParseExamples(call, names);
}

const Op kParseExample =
    Define(
        "ParseExample(serialized: string, names: string, sparse_keys: Nsparse*string, "
        "dense_keys: Ndense*string, dense_defaults: Tdense) -> (sparse_indices: Nsparse*int64, "
        "sparse_values: sparse_types, sparse_shapes: Nsparse*int64, dense_values: Tdense) "
        "where Nsparse: int >= 0; Ndense: int >= 0; "
        "sparse_types: list({float, int64, string}) >= 0; "
        "Tdense: list({float, int64, string}) >= 0; dense_shapes: list(shape) >= 0")
        .Shape([](Inference& c) {
          const Layout layout(c.instance());
          RequireCount("dense_keys", c.attrs().GetInt("Ndense"), layout.dense);
          SetOutputShapes(c, c.shape(0, 1));
          CheckNames(c);
          for (int i = 0; i < layout.sparse + layout.dense; ++i) c.shape(2 + i, 0);
        })
        .AllocatesOutputs()
        .Kernel(ParseWithNamesFromInputs);

const Op kParseExampleV2 =
    Define(
        "ParseExampleV2(serialized: string, names: string, sparse_keys: string, "
        "dense_keys: string, ragged_keys: string, dense_defaults: Tdense) "
        "-> (sparse_indices: num_sparse*int64, sparse_values: sparse_types, "
        "sparse_shapes: num_sparse*int64, dense_values: Tdense, ragged_values: ragged_value_types, "
        "ragged_row_splits: ragged_split_types) where Tdense: list({float, int64, string}) >= 0; "
        "num_sparse: int >= 0; sparse_types: list({float, int64, string}) >= 0; "
        "ragged_value_types: list({float, int64, string}) >= 0; "
        "ragged_split_types: list({int32, int64}) >= 0; dense_shapes: list(shape) >= 0")
        .Shape([](Inference& c) {
          const Layout layout(c.instance());
          Require(c.partial_shape(0).rank() <= 1, "serialized must be a scalar or a vector, not {}",
                  c.partial_shape(0));
          RequireCount("sparse_types", layout.sparse, c.attrs().GetInt("num_sparse"));
          SetOutputShapes(c, c.partial_shape(0));
          CheckNames(c);
          RequireCount("sparse_keys", c.partial_shape(2).num_elements(), layout.sparse);
          RequireCount("dense_keys", c.partial_shape(3).num_elements(), layout.dense);
          RequireCount("ragged_keys", c.partial_shape(4).num_elements(), layout.ragged);
        })
        .AllocatesOutputs()
        .Kernel(ParseWithNamesFromInputs);

const Op kParseSingleExample =
    Define(
        "ParseSingleExample(serialized: string, dense_defaults: Tdense) "
        "-> (sparse_indices: num_sparse*int64, sparse_values: sparse_types, "
        "sparse_shapes: num_sparse*int64, dense_values: Tdense) where num_sparse: int >= 0; "
        "sparse_keys: list(string) >= 0; dense_keys: list(string) >= 0; "
        "sparse_types: list({float, int64, string}) >= 0; "
        "Tdense: list({float, int64, string}) >= 0; dense_shapes: list(shape) >= 0")
        .Shape([](Inference& c) {
          const Layout layout(c.instance());
          RequireCount("sparse_keys", std::ssize(c.attrs().GetStrings("sparse_keys")),
                       layout.sparse);
          RequireCount("dense_keys", std::ssize(c.attrs().GetStrings("dense_keys")), layout.dense);
          SetOutputShapes(c, c.shape(0, 0));
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          std::vector<std::string_view> names;
          for (const std::string_view keys : {"sparse_keys", "dense_keys"}) {
            for (const std::string& name : call.attrs().GetStrings(keys)) names.push_back(name);
          }
          ParseExamples(call, names);
        });

}  // namespace
}  // namespace ab
