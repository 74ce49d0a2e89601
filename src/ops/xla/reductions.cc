// Reductions with any body, over axes and over windows.
#include <algorithm>
#include <numeric>

#include "ops/xla/dimensions.h"
#include "ops/xla/elements.h"
#include "ops/xla/scatter.h"

namespace ab::xla {
namespace {

Tensors FilledAll(const Tensors& scalars, const Shape& shape) {
  Tensors all;
  for (const Tensor& scalar : scalars) all.push_back(Filled(scalar, shape));
  return all;
}

void CopyInto(const Tensors& parts, const Layout& place, Tensors& wholes) {
  for (size_t i = 0; i < parts.size(); ++i)
    compute::StridedCopy(parts[i].dtype(), Layout::Dense(parts[i].shape()), place)(
        parts[i].bytes(), wholes[i].bytes());
}

// Neighbours are combined, then their results, and so on. That keeps the order of the operands.
Tensors ReduceRows(const Body& body, Tensors rows, int64_t count, int64_t columns) {
  for (; count > 1; count = (count + 1) / 2) {
    const Layout all = Layout::Dense({count, columns});
    const Tensors pairs = body.Combine(Copied(rows, Layout(all).Narrow(0, 0, count / 2, 2)),
                                       Copied(rows, Layout(all).Narrow(0, 1, count / 2, 2)));
    if (count % 2 == 0) {
      rows = pairs;
      continue;
    }
    rows = Copied(rows, Layout(all).Narrow(0, 0, count / 2 + 1, 2));
    CopyInto(pairs, Layout::Dense({count / 2, columns}), rows);
  }
  for (Tensor& row : rows) row = row.Reshaped({columns});
  return rows;
}

const Op kReduce =
    Define(
        "_Reduce(body: variant, inputs: T, initial: T) -> (outputs: T) where T: list(type) >= 1; "
        "axes: list(int)")
        .Shape([](Inference& c) {
          const Shape input = CommonShapeOf(c, 1, c.num_outputs());
          Shape output;
          for (const int64_t axis : OtherAxes(input.rank(), {Dims(c.attrs().GetInts("axes"))}))
            output.push_back(input[axis]);
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, output);
        })
        .Kernel([](Call& call) {
          const int count = call.num_outputs();
          const int64_t columns = call.output(0).size();
          Tensors results = FilledAll(InputsOf(call, 1 + count, count), {columns});
          if (const Tensor& input = call.input(1); input.size() > 0) {
            const auto& body = call.input(0).object<Body>();
            Dims order(call.attrs().GetInts("axes"));
            std::ranges::sort(order);
            order.append(OtherAxes(input.rank(), {order}));
            const Tensors rows =
                Copied(InputsOf(call, 1, count), Layout::Dense(input.shape()).Permuted(order));
            results =
                body.Combine(results, ReduceRows(body, rows, input.size() / columns, columns));
          }
          WriteOutputs(call, results);
        });

// From five inputs: the sizes, the strides, the dilations of the operand and of the window, and the
// padding in pairs.
struct SlidingWindow {
  SlidingWindow(const Site& site, int first, const Shape& input)
      : sizes(VectorOf(site, first, input.rank())),
        strides(VectorOf(site, first + 1, input.rank())),
        dilations(VectorOf(site, first + 3, input.rank())) {
    const Dims spacings = VectorOf(site, first + 2, input.rank());
    const Dims sides = VectorOf(site, first + 4, int64_t{2} * input.rank());
    for (int64_t axis = 0; axis < input.rank(); ++axis) {
      Require(std::min({sizes[axis], strides[axis], spacings[axis], dilations[axis]}) > 0,
              "a window's sizes, strides and dilations must be positive");
      padding.low.push_back(sides[2 * axis]);
      padding.high.push_back(sides[2 * axis + 1]);
      padding.interior.push_back(spacings[axis] - 1);
    }
    output = padded = padding.ShapeOf(input);
    for (int axis = 0; axis < input.rank(); ++axis) {
      const int64_t reach = CheckedMultiply(sizes[axis] - 1, dilations[axis]);
      if (padded[axis] != kUnknown)
        output[axis] = padded[axis] <= reach ? 0 : (padded[axis] - reach - 1) / strides[axis] + 1;
    }
  }

  Tensor Padded(const Tensor& input, const Tensor& value) const {
    Require(value.size() == 1, "the initial value must be a scalar, but is {}", value);
    Tensor result(input.dtype(), padded);
    padding.Apply(input, value, result);
    return result;
  }

  // Calls visit(layout) with the elements of the padded input that each tap reads, in turn.
  void ForEachTap(FunctionRef<void(const Layout&)> visit) const {
    const Layout whole = Layout::Dense(padded);
    Layout taps = whole;
    Layout read = whole;
    for (int axis = 0; axis < padded.rank(); ++axis) {
      taps.Narrow(axis, 0, sizes[axis], sizes[axis] > 1 ? dilations[axis] : 1);
      read.Narrow(axis, 0, output[axis], output[axis] > 1 ? strides[axis] : 1);
    }
    for (const int64_t offset : PlacesOf(taps)) {
      read.offset = offset;
      visit(read);
    }
  }

  // The axis along which each window is all that comes before its place, or all after it. Otherwise
  // -1.
  int ScannedAxis(const Shape& input) const {
    const auto axis = static_cast<int>(std::ranges::max_element(sizes) - sizes.begin());
    const auto all_are = [](const Dims& values, int64_t value) {
      return std::ranges::count(values, value) == std::ssize(values);
    };
    const bool scans = !sizes.empty() && output == input &&
                       sizes[axis] == Shape(sizes).num_elements() && sizes[axis] == input[axis] &&
                       all_are(strides, 1) && all_are(dilations, 1) && all_are(padding.interior, 0);
    for (int i = 0; scans && i < input.rank(); ++i) {
      if (padding.low[i] != 0 && padding.high[i] != 0) return -1;
    }
    return scans ? axis : -1;
  }

  Dims sizes;
  Dims strides;
  Dims dilations;
  Padding padding;
  Shape padded;
  Shape output;
};

// Each round doubles how far back the results reach.
Tensors Scanned(const Body& body, const Tensors& inputs, int axis, bool looks_back) {
  const Layout all = Layout::Dense(inputs[0].shape());
  Tensors results = Copied(inputs, all);
  const int64_t length = all.dims[axis];
  for (int64_t reach = 1; reach < length; reach *= 2) {
    const Layout earlier = Layout(all).Narrow(axis, 0, length - reach);
    const Layout later = Layout(all).Narrow(axis, reach, length - reach);
    CopyInto(body.Combine(Copied(results, earlier), Copied(results, later)),
             looks_back ? later : earlier, results);
  }
  return results;
}

void ReduceWindows(const SlidingWindow& window, Call& call) {
  const auto& body = call.input(0).object<Body>();
  const int count = call.num_outputs();
  Tensors inputs = InputsOf(call, 6, count);
  const Tensors initial = InputsOf(call, 6 + count, count);
  Tensors results = FilledAll(initial, window.output);
  if (const int axis = window.ScannedAxis(inputs[0].shape()); axis >= 0)
    return WriteOutputs(
        call, body.Combine(results, Scanned(body, inputs, axis, window.padding.low[axis] > 0)));
  for (int i = 0; i < count; ++i) inputs[i] = window.Padded(inputs[i], initial[i]);
  window.ForEachTap(
      [&](const Layout& tap) { results = body.Combine(std::move(results), Copied(inputs, tap)); });
  WriteOutputs(call, results);
}

const std::string kWindowInputs =
    "const sizes: int64, const strides: int64, const spacings: int64, const dilations: int64, "
    "const padding: int64";

const Op kReduceWindow =
    Define("_ReduceWindow(body: variant, " + kWindowInputs +
           ", inputs: T, initial: T) -> (outputs: T) where T: list(type) >= 1")
        .Shape([](Inference& c) {
          const SlidingWindow window(c, 1, CommonShapeOf(c, 6, c.num_outputs()));
          for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, window.output);
        })
        .Prepare([](const Site& site) -> Kernel {
          return [window = SlidingWindow(site, 1, site.shape(6))](Call& call) {
            ReduceWindows(window, call);
          };
        });

// For each window, the place of the element that `select` prefers. It is -1 if all are padding.
std::vector<int64_t> SelectedPlaces(const SlidingWindow& window, const Body& select,
                                    const Tensor& operand) {
  Tensor numbers(DType::kInt64, operand.shape());
  std::iota(numbers.values<int64_t>().begin(), numbers.values<int64_t>().end(), 0);
  numbers = window.Padded(numbers, Tensor::Scalar<int64_t>(-1));
  std::vector<int64_t> chosen(window.output.num_elements(), -1);
  std::vector<int64_t> readable(chosen.size());
  const auto values_at = [&](std::span<const int64_t> places) {
    std::ranges::transform(places, readable.begin(),
                           [](int64_t place) { return std::max<int64_t>(place, 0); });
    return Taken(operand, readable);
  };
  window.ForEachTap([&](const Layout& tap) {
    const Tensor next = Copied(numbers, tap);
    const std::span<const int64_t> places = next.values<int64_t>();
    const Tensor keeps = select.Test({values_at(chosen), values_at(places)});
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (places[i] >= 0 && (chosen[i] < 0 || !keeps.data<bool>()[i])) chosen[i] = places[i];
    }
  });
  return chosen;
}

const Op kSelectAndScatter =
    Define("_SelectAndScatter(select: variant, " + kWindowInputs +
           ", scatter: variant, operand: T, source: T, initial: T) -> (output: T) where T: type")
        .Shape([](Inference& c) {
          c.SetShape(0, c.shape(7));
          Merge(SlidingWindow(c, 1, c.shape(7)).output, c.shape(8));
        })
        .Prepare([](const Site& site) -> Kernel {
          return [window = SlidingWindow(site, 1, site.shape(7))](Call& call) {
            Tensors targets = {Filled(call.input(9), call.input(7).shape())};
            if (call.input(8).size() > 0)
              ScatterElements(call.input(6).object<Body>(), {call.input(8)},
                              SelectedPlaces(window, call.input(0).object<Body>(), call.input(7)),
                              targets);
            WriteOutputs(call, targets);
          };
        });

}  // namespace
}  // namespace ab::xla
