// Fourier transforms of real signals, and the parts of their results.
#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

Term AsOutput(const Use& c, std::string_view op, const Terms& operands,
              std::string_view attributes = "") {
  return c.writer().Emit(op, operands, {{.dtype = c.output_dtype(0), .shape = c.output_shape(0)}},
                         attributes)[0];
}

Term Transform(const Use& c, std::string_view kind) {
  const int64_t length = c.Known(1).ToInteger();
  const Term x = c.x();
  Dims missing(x.rank());
  missing.back() = (kind == "RFFT" ? length : length / 2 + 1) - x.shape.back();
  return AsOutput(c, "fft", {Pad(x, 0, Dims(x.rank()), missing)},
                  fmt::format("fft_type = #stablehlo<fft_type {}>, fft_length = {}", kind,
                              ArrayAttribute({length})));
}

}  // namespace

Rules SpectrumRules() {
  Rules rules;
  rules["RFFT"] = [](const Use& c) { return Transform(c, "RFFT"); };
  rules["IRFFT"] = [](const Use& c) { return Transform(c, "IRFFT"); };
  rules["Real"] = [](const Use& c) { return AsOutput(c, "real", {c.x()}); };
  rules["Imag"] = [](const Use& c) { return AsOutput(c, "imag", {c.x()}); };
  rules["ComplexAbs"] = [](const Use& c) { return AsOutput(c, "abs", {c.x()}); };
  rules["Angle"] = [](const Use& c) {
    return Binary("atan2", AsOutput(c, "imag", {c.x()}), AsOutput(c, "real", {c.x()}));
  };
  return rules;
}

}  // namespace ab::pjrt
