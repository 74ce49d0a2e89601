// Einsum as one batch of matrix products. Each tensor is seen as a stride for each label, which
// covers transposes, diagonals and broadcasting alike. It is rearranged only if those strides do
// not already make matrices, or if it has a label of its own to sum over.
#include <algorithm>
#include <optional>

#include "compute/copy/strided_copy.h"
#include "framework/derived.h"
#include "framework/op.h"
#include "ops/product/einsum_gradient.h"
#include "ops/product/equation.h"
#include "ops/product/product.h"

namespace ab {
namespace {

using Labels = Dims;

// By label. Zero for a label that the tensor lacks, or has with a size of 1.
Dims StridesByLabel(const Equation& equation, const Labels& labels, const Shape& shape) {
  Dims strides(equation.sizes.size());
  const Dims by_axis = shape.Strides();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[labels[axis]] += by_axis[axis];
  }
  return strides;
}

// Of a dense tensor with these labels.
Dims StridesByLabel(const Equation& equation, const Labels& labels) {
  return StridesByLabel(equation, labels, equation.ShapeOf(labels));
}

// The one stride that walks through all these labels in order, if there is one.
std::optional<int64_t> JointStride(const Equation& equation, const Dims& strides,
                                   const Labels& labels) {
  if (labels.empty()) return 1;
  for (size_t i = 1; i < labels.size(); ++i) {
    if (strides[labels[i - 1]] != strides[labels[i]] * equation.sizes[labels[i]]) return {};
  }
  return strides[labels.back()];
}

Labels Joined(Labels a, const Labels& b, const Labels& c) {
  a.append(b);
  a.append(c);
  return a;
}

// Moves elements from one set of strides to another, and sums over labels that the second lacks.
class Rearrangement {
 public:
  Rearrangement(const Equation& equation, DType type, const Dims& from, const Dims& to, Shape shape)
      : shape_(std::move(shape)) {
    compute::Layout source;
    compute::Layout target;
    for (size_t label = 0; label < from.size(); ++label) {
      if (from[label] == 0) continue;
      loops_.push_back({equation.sizes[label], from[label], to[label]});
      source.AddAxis(equation.sizes[label], from[label]);
      target.AddAxis(equation.sizes[label], to[label]);
    }
    if (std::ranges::count(target.strides, 0) == 0) {
      copy_.emplace(type, source, target);
      fills_ = Shape(target.dims).num_elements() == shape_.num_elements();
    }
    std::ranges::sort(loops_, std::greater(), &Loop::from);
  }

  void Run(const Tensor& from, Tensor& to) const {
    if (!fills_) FillWithZeros(to);
    if (copy_) return (*copy_)(from.bytes(), to.bytes());
    Dispatch<Union<Floats, Complexes, Indices>>(from.dtype(), [&]<class T> {
      using U = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;  // May overflow.
      Add(0, from.data<U>(), to.data<U>());
    });
  }

  Tensor Run(const Tensor& from) const {
    Tensor to(from.dtype(), shape_);
    Run(from, to);
    return to;
  }

 private:
  struct Loop {
    int64_t size;
    int64_t from;
    int64_t to;
  };

  template <class T>
  void Add(size_t level, const T* from, T* to) const {
    const Loop loop = loops_[level];
    if (level + 1 < loops_.size()) {
      for (int64_t i = 0; i < loop.size; ++i)
        Add(level + 1, from + i * loop.from, to + i * loop.to);
    } else {
      for (int64_t i = 0; i < loop.size; ++i) to[i * loop.to] += from[i * loop.from];
    }
  }

  Shape shape_;
  std::vector<Loop> loops_;                   // The outermost first.
  std::optional<compute::StridedCopy> copy_;  // If there is nothing to sum.
  bool fills_ = false;                        // The copy sets every element.
};

// A tensor as a batch of matrices, perhaps by way of a dense copy.
struct Side {
  MatrixLayout layout;
  std::optional<Rearrangement> copy;
};

class Contraction {
 public:
  Contraction(const Equation& equation, const Site& site)
      : equation_(equation), type_(site.dtype(0)) {
    const Dims out = StridesByLabel(equation, equation.output);
    Dims a = StridesByLabel(equation, equation.inputs[0], site.shape(0));
    Dims b = StridesByLabel(equation, equation.inputs[1], site.shape(1));
    // The input that has the output's last label gives the columns, which must be contiguous.
    const auto last = std::ranges::find(out, 1) - out.begin();
    swapped_ = last < std::ssize(out) && b[last] == 0;
    if (swapped_) std::swap(a, b);
    Classify(a, b, out);
    a_ = Input(a, rows_, depth_);
    b_ = Input(b, depth_, columns_);
    out_ = Output(out, site.output_shape(0));
  }

  Kernel Prepare(const Site& site) const {
    const Tensor* constant = site.constant(swapped_ ? 0 : 1);
    std::shared_ptr<const Tensor> copy_of_b;
    if (constant != nullptr && b_.copy) {
      const std::string recipe = fmt::format("{} {} {} of {}", batch_, depth_, columns_,
                                             equation_.inputs[swapped_ ? 0 : 1]);
      copy_of_b = Derive<Tensor>(*constant, recipe, [&] { return b_.copy->Run(*constant); });
      constant = copy_of_b.get();
    }
    const PreparedProduct product({equation_.ShapeOf(batch_), Count(rows_), Count(depth_),
                                   Count(columns_), a_.layout, b_.layout, out_.layout},
                                  site.dtype(0), constant);
    return [product, copy_of_b, swapped = swapped_, copy_a = a_.copy, copy_b = b_.copy,
            copy_out = out_.copy,
            dense = equation_.ShapeOf(Joined(batch_, rows_, columns_))](Call& call) {
      const Tensor& x = call.input(swapped ? 1 : 0);
      const Tensor& y = call.input(swapped ? 0 : 1);
      const Tensor a = copy_a ? copy_a->Run(x) : x;
      const Tensor b = copy_of_b ? *copy_of_b : copy_b ? copy_b->Run(y) : y;
      if (!copy_out) return product.Run(a, b, call.output(0));
      Tensor result(a.dtype(), dense);
      product.Run(a, b, result);
      copy_out->Run(result, call.output(0));
    };
  }

 private:
  int64_t Count(const Labels& labels) const { return equation_.ShapeOf(labels).num_elements(); }

  void Classify(const Dims& a, const Dims& b, const Dims& out) {
    for (int64_t label = 0; label < std::ssize(out); ++label) {
      if (a[label] != 0 && b[label] != 0) {
        (out[label] != 0 ? batch_ : depth_).push_back(label);
      } else if (out[label] != 0) {
        (a[label] != 0 ? rows_ : columns_).push_back(label);
      }
    }
    const auto order_as_in = [](const Dims& strides, Labels& labels) {
      std::ranges::sort(labels, std::greater(), [&](int64_t label) { return strides[label]; });
    };
    order_as_in(a, depth_);
    for (Labels* labels : {&batch_, &rows_, &columns_}) order_as_in(out, *labels);
  }

  std::optional<MatrixLayout> AsMatrices(const Dims& strides, const Labels& rows,
                                         const Labels& columns) const {
    const std::optional<int64_t> row = JointStride(equation_, strides, rows);
    const std::optional<int64_t> column = JointStride(equation_, strides, columns);
    if (!row || !column) return {};
    MatrixLayout layout{{}, *row, *column};
    for (const int64_t label : batch_) layout.batch.push_back(strides[label]);
    return layout;
  }

  Side Input(const Dims& strides, const Labels& rows, const Labels& columns) const {
    const Labels labels = Joined(batch_, rows, columns);
    const bool has_more = std::ranges::count(strides, 0) + labels.size() < strides.size();
    if (const auto layout = AsMatrices(strides, rows, columns); layout && !has_more) {
      return {*layout, {}};
    }
    const Dims dense = StridesByLabel(equation_, labels);
    return {*AsMatrices(dense, rows, columns),
            Rearrangement(equation_, type_, strides, dense, equation_.ShapeOf(labels))};
  }

  Side Output(const Dims& strides, const Shape& shape) const {
    const Labels labels = Joined(batch_, rows_, columns_);
    const bool is_dense = Count(labels) == shape.num_elements();  // A diagonal is not.
    const auto layout = AsMatrices(strides, rows_, columns_);
    if (layout && layout->column == 1 && is_dense) return {*layout, {}};
    const Dims dense = StridesByLabel(equation_, labels);
    return {*AsMatrices(dense, rows_, columns_),
            Rearrangement(equation_, type_, dense, strides, shape)};
  }

  const Equation& equation_;
  DType type_;
  bool swapped_;
  Labels batch_;
  Labels rows_;
  Labels depth_;
  Labels columns_;
  Side a_;
  Side b_;
  Side out_;
};

Equation Read(const Site& site) {
  std::vector<Shape> shapes(site.num_inputs());
  for (int i = 0; i < site.num_inputs(); ++i) shapes[i] = site.shape(i);
  return {site.attrs().GetString("equation"), shapes};
}

Kernel PrepareEinsum(const Site& site) {
  const Equation equation = Read(site);
  if (std::ranges::count(equation.sizes, 0) > 0) {
    return [](Call& call) { FillWithZeros(call.output(0)); };
  }
  if (site.num_inputs() == 2) return Contraction(equation, site).Prepare(site);
  const Rearrangement rearrangement(
      equation, site.dtype(0), StridesByLabel(equation, equation.inputs[0], site.shape(0)),
      StridesByLabel(equation, equation.output), site.output_shape(0));
  return [rearrangement](Call& call) { rearrangement.Run(call.input(0), call.output(0)); };
}

const Op kEinsum =
    Define("Einsum(inputs: N*T) -> (output: T) where equation: string; N: int >= 1; T: type")
        .Shape([](Inference& c) {
          const Equation equation = Read(c);
          c.SetShape(0, equation.ShapeOf(equation.output));
        })
        .ComputesInFloat()
        .Prepare(PrepareEinsum)
        .Flops([](const Site& site) {
          double flops = site.num_inputs();
          for (const int64_t size : Read(site).sizes) flops *= static_cast<double>(size);
          return flops;
        })
        .Gradient(EinsumGradient);

}  // namespace
}  // namespace ab
