// Fourier transforms over the last one, two or three axes.
#include <cmath>

#include "base/memory.h"
#include "framework/op.h"
#include "ops/signal/fourier.h"

namespace ab {
namespace {

// Complex transforms along the axes [begin, end) of arrays of one shape.
template <class T>
class AxesFft {
 public:
  AxesFft(const Shape& shape, int begin, int end) {
    for (int axis = begin; axis < end; ++axis) {
      axes_.push_back({FftPlan<T>(shape[axis]), shape.num_elements(0, axis),
                       shape.num_elements(axis + 1, shape.rank())});
    }
  }

  void Run(Direction direction, const std::complex<T>* from, std::complex<T>* to) const {
    for (const Axis& axis : axes_) {
      TransformAxis(axis.plan, direction, from, to, axis.outer, axis.inner);
      from = to;
    }
  }

 private:
  struct Axis {
    FftPlan<T> plan;
    int64_t outer;
    int64_t inner;
  };

  std::vector<Axis> axes_;
};

// The part of `x` of this shape that starts at its first element.
Tensor Corner(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  Tensor corner(x.dtype(), shape);
  const Dims strides = x.shape().Strides();
  for (int64_t row = 0; row * shape.back() < corner.size(); ++row) {
    int64_t offset = 0;
    int64_t rest = row;
    for (int axis = shape.rank() - 2; axis >= 0; --axis) {
      offset += rest % shape[axis] * strides[axis];
      rest /= shape[axis];
    }
    CopyElements(x, offset, corner, row * shape.back(), shape.back());
  }
  return corner;
}

Shape WithLastDim(Shape shape, int64_t dim) {
  shape.back() = dim;
  return shape;
}

template <class T>
Kernel PrepareComplex(const Site& site, int axes, Direction direction) {
  const Shape& shape = site.shape(0);
  return [fft = AxesFft<T>(shape, shape.rank() - axes, shape.rank()), direction](Call& call) {
    fft.Run(direction, call.input(0).data<std::complex<T>>(),
            call.output(0).data<std::complex<T>>());
  };
}

template <class T>
Kernel PrepareFromReal(const Site& site, int axes) {
  const Shape& shape = site.output_shape(0);
  return [rows = RealFft<T>(site.Ints(1).back()),
          others = AxesFft<T>(shape, shape.rank() - axes, shape.rank() - 1),
          used = WithLastDim(shape, site.shape(0).back())](Call& call) {
    const Tensor samples = Corner(call.input(0), used);
    auto* spectrum = call.output(0).data<std::complex<T>>();
    rows.Forward(samples.data<T>(), used.back(), spectrum, samples.size() / used.back());
    others.Run(Direction::kForward, spectrum, spectrum);
  };
}

template <class T>
Kernel PrepareToReal(const Site& site, int axes) {
  const Shape& shape = site.output_shape(0);
  const Shape used = WithLastDim(shape, axes == 1 ? site.shape(0).back() : shape.back() / 2 + 1);
  return
      [rows = RealFft<T>(shape.back()),
       others = AxesFft<T>(used, shape.rank() - axes, shape.rank() - 1), used, axes](Call& call) {
        const Tensor spectrum = Corner(call.input(0), used);
        const auto* bins = spectrum.data<std::complex<T>>();
        const Scratch<std::complex<T>> partial(axes == 1 ? 0 : spectrum.size());
        others.Run(Direction::kInverse, bins, partial.data());
        rows.Inverse(axes == 1 ? bins : partial.data(), used.back(), call.output(0).data<T>(),
                     spectrum.size() / used.back());
      };
}

void RealFftShape(Inference& c, int axes, Direction direction) {
  const DType real = c.attrs().GetType("Treal");
  const DType complex = c.attrs().GetType("Tcomplex");
  Require(SizeOf(complex) == 2 * SizeOf(real), "{} and {} must have the same precision", real,
          complex);
  Require(Compatible(c.shape(1, 1)[0], axes), "'fft_length' must have {} elements, not {}", axes,
          c.shape(1, 1)[0]);
  const Shape& input = c.shape_of_rank_at_least(0, axes);
  const int first = input.rank() - axes;
  Shape output = Concat(input.Slice(0, first), Shape::OfRank(axes));
  c.SetShape(0, output);
  const Dims lengths = c.Ints(1);
  for (int i = 0; i < axes; ++i) {
    Require(lengths[i] >= 0, "'fft_length' is {}, but no length may be negative", lengths);
    const int64_t bins = i == axes - 1 && lengths[i] != 0 ? lengths[i] / 2 + 1 : lengths[i];
    const int64_t needed = direction == Direction::kForward ? lengths[i] : bins;
    const int64_t given = input[first + i];
    Require(given == kUnknown || given == 0 || given >= needed,
            "an 'fft_length' of {} needs {} elements along axis {} of {}. Pad the input.", lengths,
            needed, first + i, input);
    output[first + i] = direction == Direction::kForward ? bins : lengths[i];
  }
  c.SetShape(0, output);
}

// The customary count: 5 n log2(n) for each complex transform of n elements.
double ComplexFlops(const Shape& shape, int axes) {
  const auto n = static_cast<double>(shape.num_elements(shape.rank() - axes, shape.rank()));
  return 5 * static_cast<double>(shape.num_elements()) * std::log2(n);
}

Op DefineComplex(const std::string& name, int axes, Direction direction) {
  return Define(name +
                "(input: Tcomplex) -> (output: Tcomplex) where Tcomplex: complex = complex64")
      .Shape([=](Inference& c) { c.SetShape(0, c.shape_of_rank_at_least(0, axes)); })
      .Prepare<Complexes>([=]<class T>(const Site& site) {
        return PrepareComplex<typename T::value_type>(site, axes, direction);
      })
      .Flops([=](const Site& site) { return ComplexFlops(site.shape(0), axes); });
}

Op DefineReal(const std::string& name, int axes, Direction direction) {
  const bool forward = direction == Direction::kForward;
  return Define(name +
                (forward ? "(input: Treal, const fft_length: int32) -> (output: Tcomplex)"
                         : "(input: Tcomplex, const fft_length: int32) -> (output: Treal)") +
                " where Treal: {float, double} = float; Tcomplex: complex = complex64")
      .Shape([=](Inference& c) { RealFftShape(c, axes, direction); })
      .Prepare([=](const Site& site) -> Kernel {
        if (site.shape(0).num_elements() == 0) {
          return [](Call& call) { FillWithZeros(call.output(0)); };
        }
        return Dispatch<Floats>(site.attrs().GetType("Treal"), [&]<class T> {
          return forward ? PrepareFromReal<T>(site, axes) : PrepareToReal<T>(site, axes);
        });
      })
      .Flops([=](const Site& site) {
        return ComplexFlops(site.output_shape(0), axes) / (forward ? 1 : 2);
      });
}

// Cuts the last axis to `length`, or fills it up with zeros.
Symbol WithLastDim(const Symbol& x, const Symbol& length) {
  const Symbol zero = Symbol::Int(0);
  const Symbol last = Emit("OneHot", {x.rank() - Symbol::Int(1), x.rank(), Symbol::Int(1), zero});
  const Symbol growth = last * (length - x.dim(-1));
  const Symbol sides =
      Emit("Pack", {last.Zeros(), Emit("Maximum", {growth, zero})}, {{"axis", int64_t{1}}});
  return Emit("Slice", {Emit("Pad", {x, sides}), last.Zeros(), x.shape() + growth});
}

Symbols RfftGradient(const Backward& b) {
  const Symbol length = b.x(1).Reshaped(Symbol::Ints({}));
  const DType type = b.x().dtype();
  const Symbol signal =
      Emit("Real", {Emit("IFFT", {WithLastDim(b.dy(), length)})}, {{"Tout", type}});
  return {WithLastDim(signal * length.As(type), b.x().dim(-1))};
}

// Each bin but the first and the middle one also stands for its mirror image.
Symbols IrfftGradient(const Backward& b) {
  const Symbol length = b.x(1).Reshaped(Symbol::Ints({}));
  const DType type = b.x().dtype();
  const Symbol bins = Emit("RFFT", {b.dy(), b.x(1)}, {{"Tcomplex", type}});
  const Symbol doubled = Emit("Range", {Symbol::Int(0), bins.dim(-1), Symbol::Int(1)}) * 2;
  const Symbol uses = Emit("Sign", {Emit("FloorMod", {doubled, length})}) + 1;
  return {WithLastDim(bins * (uses.As(type) / length.As(type)), b.x().dim(-1))};
}

const Op kFft =
    DefineComplex("FFT", 1, Direction::kForward).Gradient([](const Backward& b) -> Symbols {
      return {Emit("IFFT", {b.dy()}) * b.x().dim(-1).As(b.x().dtype())};
    });
const Op kFft2D = DefineComplex("FFT2D", 2, Direction::kForward);
const Op kFft3D = DefineComplex("FFT3D", 3, Direction::kForward);
const Op kIfft =
    DefineComplex("IFFT", 1, Direction::kInverse).Gradient([](const Backward& b) -> Symbols {
      return {Emit("FFT", {b.dy()}) / b.x().dim(-1).As(b.x().dtype())};
    });
const Op kIfft2D = DefineComplex("IFFT2D", 2, Direction::kInverse);
const Op kIfft3D = DefineComplex("IFFT3D", 3, Direction::kInverse);
const Op kRfft = DefineReal("RFFT", 1, Direction::kForward).Gradient(RfftGradient);
const Op kRfft2D = DefineReal("RFFT2D", 2, Direction::kForward);
const Op kRfft3D = DefineReal("RFFT3D", 3, Direction::kForward);
const Op kIrfft = DefineReal("IRFFT", 1, Direction::kInverse).Gradient(IrfftGradient);
const Op kIrfft2D = DefineReal("IRFFT2D", 2, Direction::kInverse);
const Op kIrfft3D = DefineReal("IRFFT3D", 3, Direction::kInverse);

}  // namespace
}  // namespace ab
