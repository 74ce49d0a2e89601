#include "ops/xla/elements.h"

#include <algorithm>

#include "base/memory.h"

namespace ab::xla {

Tensors InputsOf(const Call& call, int first, int count) {
  Tensors inputs;
  inputs.reserve(count);
  for (int i = first; i < first + count; ++i) inputs.push_back(call.input(i));
  return inputs;
}

void WriteOutputs(const Call& call, const Tensors& results) {
  for (int i = 0; i < call.num_outputs(); ++i)
    CopyElements(results[i], 0, call.output(i), 0, call.output(i).size());
}

Shape CommonShapeOf(const Site& site, int first, int count) {
  Shape shape = site.shape(first);
  for (int i = first + 1; i < first + count; ++i) shape = Merge(shape, site.partial_shape(i));
  return shape;
}

Dims VectorOf(const Site& site, int input, int64_t length) {
  Dims values = site.Ints(input);
  Require(std::ssize(values) == length, "'{}' must have {} elements, not {}",
          site.input_name(input), length, values.size());
  return values;
}

Tensor TakeToChange(Call& call, int input) {
  const Tensor taken = call.TakeInput(input);
  return taken.is_unique() ? taken : taken.Clone();
}

Tensor Copied(const Tensor& from, const Layout& layout) {
  Tensor to(from.dtype(), Shape(layout.dims));
  if (to.size() > 0)
    compute::StridedCopy(from.dtype(), layout, Layout::Dense(to.shape()))(from.bytes(), to.bytes());
  return to;
}

Tensors Copied(const Tensors& from, const Layout& layout) {
  Tensors all;
  for (const Tensor& each : from) all.push_back(Copied(each, layout));
  return all;
}

Tensor Filled(const Tensor& scalar, const Shape& shape) {
  Require(scalar.size() == 1, "expected a scalar, but the shape is {}", scalar.shape());
  return Copied(scalar, Layout::Repeated(shape));
}

Tensor Taken(const Tensor& from, std::span<const int64_t> places) {
  Tensor to(from.dtype(), {std::ssize(places)});
  DispatchBySize(from.dtype(), [&]<class T> {
    std::ranges::transform(places, to.data<T>(),
                           [all = from.data<T>()](int64_t place) { return all[place]; });
  });
  return to;
}

Tensors Taken(const Tensors& from, std::span<const int64_t> places) {
  Tensors all;
  for (const Tensor& each : from) all.push_back(Taken(each, places));
  return all;
}

void Put(const Tensor& values, std::span<const int64_t> places, Tensor& to) {
  DispatchBySize(to.dtype(), [&]<class T> {
    const T* from = values.data<T>();
    T* all = to.data<T>();
    for (const int64_t place : places) all[place] = *from++;
  });
}

std::vector<int64_t> PlacesOf(const Layout& layout) {
  const int64_t count = Shape(layout.dims).num_elements();
  if (count == 0) return {};
  std::vector<int64_t> places = {layout.offset};
  places.reserve(ByteCount(count, sizeof(int64_t)) / sizeof(int64_t));
  for (size_t axis = layout.dims.size(); axis-- > 0;) {
    const size_t inner = places.size();
    for (size_t i = inner; i < inner * layout.dims[axis]; ++i)
      places.push_back(places[i - inner] + layout.strides[axis]);
  }
  return places;
}

Shape Padding::ShapeOf(const Shape& input) const {
  // Sums and products of a few such numbers do not overflow.
  constexpr int64_t kMost = int64_t{1} << 40;
  Shape output = input;
  for (int axis = 0; axis < input.rank(); ++axis) {
    Require(interior[axis] >= 0 && interior[axis] < kMost &&
                std::min(low[axis], high[axis]) > -kMost && std::max(low[axis], high[axis]) < kMost,
            "the padding of {} before, {} after and {} between elements is impossible", low, high,
            interior);
    if (input[axis] == kUnknown) continue;
    const int64_t between = CheckedMultiply(std::max<int64_t>(input[axis] - 1, 0), interior[axis]);
    output[axis] = CheckedAdd(CheckedAdd(input[axis], between), low[axis] + high[axis]);
    Require(output[axis] >= 0, "the padding {} and {} takes more than there is of {}", low, high,
            input);
  }
  return output;
}

void Padding::Apply(const Tensor& input, const Tensor& value, Tensor& output) const {
  if (output.size() == 0) return;
  Layout from = Layout::Dense(input.shape());
  Layout to = Layout::Dense(output.shape());
  compute::StridedCopy(output.dtype(), Layout::Repeated(to.dims), to)(value.bytes(),
                                                                      output.bytes());
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t step = interior[axis] + 1;
    const int64_t first = CeilDiv(std::max<int64_t>(0, -low[axis]), step);
    const int64_t end = input.dim(axis) - CeilDiv(std::max<int64_t>(0, -high[axis]), step);
    if (end <= first) return;
    from.Narrow(axis, first, end - first);
    to.Narrow(axis, low[axis] + first * step, end - first, end - first > 1 ? step : 1);
  }
  compute::StridedCopy(output.dtype(), from, to)(input.bytes(), output.bytes());
}

}  // namespace ab::xla
