// What stands before a convolution in many networks: activation(concatenation * scale + bias), of
// images with their channels last. `input` is the part at `place`, and `others` are the rest in
// order. The scale is for each channel, and may be for each example too.
#include "ops/conv/join.h"

#include "framework/fused_epilogue.h"
#include "ops/conv/geometry.h"

namespace ab {
namespace {

// Of the parts.
int JoinedCount(const Site& site) { return 1 + static_cast<int>(site.attrs().GetInt("Nothers")); }

void InferJoin(Inference& c) {
  const Attrs& attrs = c.attrs();
  const int parts = JoinedCount(c);
  Require(
      attrs.GetInt("place") < parts && attrs.GetInt("Nscale") <= 1 && attrs.GetInt("Nbias") <= 1,
      "there must be a part at 'place', and at most one scale and one bias");
  const Shape pixels = c.shape(0, 4).Slice(0, 3);
  int64_t channels = 0;
  for (int i = 0; i < parts; ++i) {
    const Shape part = c.shape(i, 4);
    Require(part.is_complete() && part.Slice(0, 3) == pixels,
            "the parts {} and {} must be of known shapes that differ only in their channels",
            c.shape(0, 4), part);
    channels = CheckedAdd(channels, part[3]);
  }
  for (int i = parts; i < c.num_inputs(); ++i) {
    const int64_t size = c.partial_shape(i).num_elements();
    const bool is_scale = i - parts < attrs.GetInt("Nscale");
    Require(size == channels || (is_scale && size == CheckedMultiply(pixels[0], channels)),
            "'{}' has the shape {}, which does not suit {} channels", c.input_name(i),
            c.partial_shape(i), channels);
  }
  c.SetShape(0, Concat(pixels, {channels}));
}

Kernel PrepareJoin(const Site& site) {
  return [join = PreparedJoin(site)](Call& call) {
    const Scratch<compute::JoinedPart> parts(join.parts());
    join.Bind(call, parts.span()).Make(call.input(0).data<float>(), call.output(0).data<float>());
  };
}

const Op kJoin =
    Define(
        "_Join(input: float, others: Nothers*float, scale: Nscale*float, bias: Nbias*float) -> "
        "(output: float) where Nothers: int >= 0; Nscale: int >= 0; Nbias: int >= 0; place: int >= "
        "0 = 0; activation: string = 'none'; alpha: float = 0; rounding: list(float) = []")
        .Shape(InferJoin)
        .Prepare(PrepareJoin);

}  // namespace

PreparedJoin::PreparedJoin(const Site& site, int shift)
    : window_(IdentityWindow(site.shape(0))),
      place_(site.attrs().GetInt("place")),
      activation_(ActivationOf(site.attrs())),
      others_(1 + shift) {
  int next = 1;
  for (; next < JoinedCount(site); ++next) channels_.push_back(site.shape(next)[3]);
  channels_.insert(channels_.begin() + place_, site.shape(0)[3]);
  if (site.attrs().GetInt("Nscale") == 1) {
    const int64_t channels = site.output_shape(0)[3];
    scale_stride_ = site.shape(next).num_elements() == channels ? 0 : channels;
    scale_ = shift + next++;
  }
  if (site.attrs().GetInt("Nbias") == 1) bias_ = shift + next;
}

compute::JoinStage PreparedJoin::Bind(const Call& call, std::span<compute::JoinedPart> room) const {
  const auto data = [&](int input) {
    return input < 0 ? nullptr : call.input(input).data<float>();
  };
  for (int i = 0, next = others_; i < std::ssize(room); ++i)
    room[i] = {data(i == place_ ? -1 : next++), channels_[i]};
  return {window_, room, place_, {data(scale_), data(bias_), nullptr, activation_}, scale_stride_};
}

}  // namespace ab
