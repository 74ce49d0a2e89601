#include "framework/op.h"

namespace ab {

Op Op::Shape(std::function<void(Inference&)> rule) const {
  def_->infer = std::move(rule);
  return *this;
}

Op Op::Prepare(std::function<ab::Kernel(const Site&)> prepare) const {
  def_->prepare = std::move(prepare);
  return *this;
}

Op Op::Kernel(ab::Kernel kernel) const {
  return Prepare([kernel = std::move(kernel)](const Site&) { return kernel; });
}

Op Op::ComputesInFloat() const {
  def_->computes_in_float = true;
  return *this;
}

Op Op::AllocatesOutputs() const {
  def_->allocates_outputs = true;
  return *this;
}

Op Op::Stateful(Effect effect) const {
  def_->stateful = true;
  return HasEffect(effect);
}

Op Op::HasEffect(Effect effect) const {
  def_->effect = effect;
  return *this;
}

Op Op::UsesFiles() const {
  def_->uses_files = true;
  return *this;
}

Op Op::NeedsCustomDevice() const {
  def_->needs_custom_device = true;
  return *this;
}

Op Op::MayBlock() const {
  def_->may_block = true;
  return *this;
}

Op Op::MayOverwrite(int (*which)(const Site&)) const {
  def_->overwrites = which;
  return *this;
}

Op Op::Flops(std::function<double(const Site&)> count) const {
  def_->flops = std::move(count);
  return *this;
}

Op Op::Expand(void (*rule)(Expansion&)) const {
  def_->expand = rule;
  return *this;
}

Op Op::Elementwise() const {
  def_->is_elementwise = true;
  return *this;
}

Op Op::Gradient(GradientRule rule) const {
  def_->gradient = rule;
  return *this;
}

Op Define(std::string definition) { return Op(RegisterOp(std::move(definition))); }

void SameShape(Inference& c) { c.SetShape(0, c.partial_shape(0)); }

void ScalarShape(Inference& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.SetShape(i, {});
}

void BroadcastShape(Inference& c) {
  c.SetShape(0, Broadcast(c.partial_shape(0), c.partial_shape(1)));
}

}  // namespace ab
