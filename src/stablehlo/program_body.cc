#include "stablehlo/program_body.h"

#include <algorithm>

#include "compiler/prune.h"
#include "ops/xla/elements.h"

namespace ab::stablehlo {
namespace {

bool IsElementwise(const Program& program) {
  const auto is_elementwise = [&](const Step& step) {
    if (step.Is("Bitcast"))
      return SizeOf(step.instance->input_types[0]) == SizeOf(step.instance->output_types[0]);
    return step.kind == Step::Kind::kOp && step.instance->op->is_elementwise &&
           step.guard == kNoValue;
  };
  return std::ranges::all_of(program.steps, is_elementwise) &&
         std::ranges::all_of(program.values, [](const Fact& fact) {
           return !fact.value || fact.value.rank() == 0;
         });
}

std::string_view CommutativeOpOf(const Program& program) {
  constexpr std::string_view kOps[] = {"AddV2",   "Mul",        "Maximum",
                                       "Minimum", "LogicalAnd", "LogicalOr"};
  if (program.inputs.size() != 2 || program.outputs.size() != 1) return {};
  if (program.outputs[0] == program.inputs[1]) return xla::Body::kSecond;
  if (program.steps.size() != 1 ||
      !std::ranges::is_permutation(program.steps[0].inputs, program.inputs))
    return {};
  const auto* found = std::ranges::find(kOps, OpNameOf(program.steps[0]));
  return found == std::end(kOps) ? std::string_view() : *found;
}

// Recognises  key(a) < key(b),  and  key(a) < key(b) or (key(a) == key(b) and the like again).
class Comparator {
 public:
  explicit Comparator(const Program& program)
      : program_(program), producers_(program.values.size()) {
    for (const Step& step : program.steps) producers_[step.outputs[0]] = &step;
    if (program.outputs.size() != 1 || !TakeKeys(program.outputs[0])) keys.clear();
  }

  std::vector<ValueId> keys;
  std::vector<bool> descends;

 private:
  const Step* Producer(ValueId value, std::string_view op) const {
    return producers_[value] != nullptr && producers_[value]->Is(op) ? producers_[value] : nullptr;
  }

  bool TakeKey(ValueId value) {
    const Step* test =
        Producer(value, "Less") ? Producer(value, "Less") : Producer(value, "Greater");
    if (test == nullptr || !Corresponds(test->inputs[0], test->inputs[1], 1)) return false;
    keys.push_back(test->inputs[0]);
    descends.push_back(test->Is("Greater"));
    return true;
  }

  bool TakeKeys(ValueId value) {
    const Step* either = Producer(value, "LogicalOr");
    if (either == nullptr) return TakeKey(value);
    const Step* both = Producer(either->inputs[1], "LogicalAnd");
    const Step* tie = both == nullptr ? nullptr : Producer(both->inputs[0], "Equal");
    return tie != nullptr && TakeKey(either->inputs[0]) &&
           Corresponds(keys.back(), tie->inputs[0], 0) &&
           Corresponds(keys.back(), tie->inputs[1], 1) && TakeKeys(both->inputs[1]);
  }

  // Whether `x` is a function of the even arguments, and `y` the same of those `shift` further on.
  bool Corresponds(ValueId x, ValueId y, int shift) {
    if (--budget_ < 0) return false;
    if (program_.IsConstant(x))
      return program_.IsConstant(y) &&
             Identical(program_.values[x].value, program_.values[y].value);
    const Step* a = producers_[x];
    const Step* b = producers_[y];
    if (a == nullptr || b == nullptr) {
      const auto at = std::ranges::find(program_.inputs, x) - program_.inputs.begin();
      return at % 2 == 0 && at + shift < std::ssize(program_.inputs) &&
             program_.inputs[at + shift] == y;
    }
    return a->instance->op == b->instance->op &&
           Identical(a->instance->attrs, b->instance->attrs) &&
           std::ranges::equal(a->inputs, b->inputs,
                              [&](ValueId u, ValueId v) { return Corresponds(u, v, shift); });
  }

  const Program& program_;
  std::vector<const Step*> producers_;
  int budget_ = 2000;
};

// Results that depend on no argument come as scalars.
xla::Tensors RunWhole(const Plan& plan, const xla::Tensors& arguments, size_t results) {
  Plan::Frame frame(plan);
  xla::Tensors outputs(results);
  plan.Run(frame, arguments, outputs, Environment::Sealed(), nullptr);
  for (Tensor& output : outputs) {
    if (output.shape() != arguments[0].shape()) output = xla::Filled(output, arguments[0].shape());
  }
  return outputs;
}

}  // namespace

ProgramBody::ProgramBody(Program program) {
  Prune(program);
  ForEachProgram(std::as_const(program), [](const Program& each) {
    for (const Step& step : each.steps) {
      if (step.kind == Step::Kind::kWhile ||
          (step.kind == Step::Kind::kOp && step.instance->op->effect != Effect::kNone))
        throw Unimplemented("a function of scalars may have no loop and no state, but has {}",
                            OpNameOf(step));
    }
  });
  shared_ = std::make_shared<Shared>(Shared{
      program, Plan(program, false), IsElementwise(program), CommutativeOpOf(program), {}, {}});
  if (!shared_->is_elementwise) return;
  const Comparator comparator(shared_->program);
  if (comparator.keys.empty()) return;
  program.outputs = comparator.keys;
  Prune(program);
  shared_->keys.emplace(program, false);
  shared_->descends = comparator.descends;
}

std::vector<xla::Body::SortKey> ProgramBody::SortKeys(const xla::Tensors& operands) const {
  if (!shared_->keys || !bound_.empty()) return {};
  xla::Tensors arguments;
  for (const Tensor& operand : operands) arguments.insert(arguments.end(), 2, operand);
  if (arguments.size() != program().inputs.size()) return {};
  std::vector<SortKey> keys;
  for (const Tensor& values : RunWhole(*shared_->keys, arguments, shared_->descends.size()))
    keys.push_back({values, shared_->descends[keys.size()]});
  return keys;
}

std::shared_ptr<xla::Body> ProgramBody::Bound(xla::Tensors last) const {
  auto bound = std::make_shared<ProgramBody>(*this);
  for (Tensor& value : last) value = value.Detached();
  bound->bound_ = std::move(last);
  return bound;
}

xla::Tensors ProgramBody::Run(xla::Tensors arguments) const {
  const size_t count = arguments.size();
  arguments.insert(arguments.end(), bound_.begin(), bound_.end());
  Require(std::ranges::equal(arguments, program().inputs, {}, &Tensor::dtype,
                             [&](ValueId id) { return program().values[id].dtype; }),
          "its function takes values of other types");
  if (shared_->is_elementwise &&
      std::ranges::all_of(bound_, [](const Tensor& value) { return value.rank() == 0; }))
    return RunWhole(shared_->plan, arguments, program().outputs.size());

  xla::Tensors results;
  for (const ValueId id : program().outputs)
    results.emplace_back(program().values[id].dtype, arguments[0].shape());
  Plan::Frame frame(shared_->plan);
  xla::Tensors scalars = arguments;
  xla::Tensors outputs(results.size());
  for (int64_t at = 0; at < arguments[0].size(); ++at) {
    for (size_t i = 0; i < count; ++i) scalars[i] = arguments[i].Part(at, {});
    shared_->plan.Run(frame, scalars, outputs, Environment::Sealed(), nullptr);
    for (size_t i = 0; i < results.size(); ++i) {
      Require(outputs[i].size() == 1, "its function gives {}, which is no scalar", outputs[i]);
      CopyElements(outputs[i], 0, results[i], at, 1);
    }
  }
  return results;
}

Term BodyOf(Builder& builder, Builder::Closure closure) {
  const Term body = builder.Constant(
      Tensor::OfObject(DType::kVariant, std::make_shared<ProgramBody>(std::move(closure.program))));
  return closure.captured.empty() ? body : Emit("_Bind", Joined({body}, closure.captured));
}

std::string_view OpOfBody(const Term& body) {
  return body.constant ? body.constant.object<xla::Body>().op() : std::string_view();
}

}  // namespace ab::stablehlo
