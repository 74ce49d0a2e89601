#include "tflite/translation.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "graph/inference.h"
#include "tflite/dequantize.h"

namespace ab::tflite {
namespace {

// The values that a quantized activation can take.
struct Grid {
  float scale;
  float zero;
  double least;
  double greatest;

  friend bool operator==(const Grid&, const Grid&) = default;
};

std::optional<Grid> GridOf(const fb::Tensor& tensor) {
  if (!IsQuantized(tensor) || BlocksOf(tensor) != nullptr ||
      Count(tensor.quantization()->scale()) != 1)
    return std::nullopt;
  const std::vector<float> zeros = ListOf<float>(tensor.quantization()->zero_point());
  const DType type = ToDType(tensor.type());
  const double count = std::exp2(BitsOf(tensor.type()));
  const double least = kUnsigned.contains(type) ? 0 : -count / 2;
  return Grid{tensor.quantization()->scale()->Get(0), zeros.empty() ? 0 : zeros.front(), least,
              least + count - 1};
}

Grid ActivationGrid(const fb::Tensor& tensor) {
  const std::optional<Grid> grid = GridOf(tensor);
  if (!grid) throw Unimplemented("only constants may be quantized by channel");
  return *grid;
}

// The constant that the value is a cast of, as a float16 file's weights are. Or no tensor.
Tensor HalvesBehind(Output value) {
  if (!value.node->Is("Cast") || value.dtype() != DType::kFloat) return {};
  const Output source = value.node->inputs[0];
  return source.node->Is("Const") && source.dtype() == DType::kHalf ? *EvaluateConstant(source)
                                                                    : Tensor();
}

// How many steps from zero.
Output Steps(Builder& b, Output real, const fb::Tensor& as) {
  const Grid grid = ActivationGrid(as);
  const Output steps = b.Emit("Rint", {b.Emit("Mul", {real, b.Float(1 / grid.scale)})});
  return b.Clip(steps, grid.least - grid.zero, grid.greatest - grid.zero);
}

struct AllRules {
  AllRules() {
    for (const auto add : {AddArithmeticRules, AddArrayRules, AddLayerRules, AddLookupRules,
                           AddRecurrentRules, AddStableHloRules, AddStateRules})
      add(builtin);
    for (const auto add : {AddDetectionRules, AddMediaPipeRules}) add(custom);
  }

  Rules builtin;
  CustomRules custom;
};

}  // namespace

const Rule* FindRule(const File& file, const fb::Operator& op) {
  static const AllRules& all = *new AllRules;
  if (file.CodeOf(op) == fb::Builtin::CUSTOM) {
    constexpr std::string_view kFlex = "Flex";
    const std::string name = file.NameOf(op);
    if (const auto found = all.custom.find(name); found != all.custom.end()) return &found->second;
    if (!name.starts_with(kFlex) || FindOp(name.substr(kFlex.size())) == nullptr) return nullptr;
  }
  const auto found = all.builtin.find(file.CodeOf(op));
  return found == all.builtin.end() ? nullptr : &found->second;
}

Output Rounded(Builder& b, Output real, const fb::Tensor& as) {
  if (!IsQuantized(as)) return real;
  const Output steps = Steps(b, real, as);
  return b.Emit("Mul", {steps, b.Float(ActivationGrid(as).scale)});
}

FunctionName FunctionOf(Shared& shared, int subgraph, bool is_condition) {
  const auto [entry, is_new] = shared.subgraphs.try_emplace({subgraph, is_condition});
  Require(is_new || !entry->second.name.empty(), "subgraph {} calls itself", subgraph);
  if (!is_new) return entry->second;
  Require(++shared.depth <= kMaxFunctionDepth, "subgraphs are nested more than {} deep",
          kMaxFunctionDepth);
  Graph graph(shared.functions);
  Translation t(shared, subgraph, graph);
  Outputs inputs;
  for (const int index : ListOf<int>(t.subgraph().inputs()))
    t.Set(index, inputs.emplace_back(t.Placeholder(WorkingType(t.tensor(index)))));
  t.TranslateOperators();
  Outputs outputs;
  for (const int index : ListOf<int>(t.subgraph().outputs()))
    outputs.push_back(is_condition ? t.Reshape(t.Get(index), {}) : t.Get(index));
  --shared.depth;
  return entry->second = t.Finish(fmt::format("subgraph_{}", subgraph), inputs, outputs);
}

Translation::Translation(Shared& shared, int index, Graph& graph)
    : Builder(graph), shared_(shared), subgraph_(shared.file.subgraph(index)) {}

void Translation::Set(int64_t index, Output value) {
  const DType declared = WorkingType(tensor(index));
  Require(value.dtype() == declared, "tensor {} is said to be {}, but is {}", index, declared,
          value.dtype());
  values_[index] = value;
}

Output Translation::Get(int64_t index) {
  if (const auto found = values_.find(index); found != values_.end()) return found->second;
  const Tensor value = shared_.file.ValueOf(tensor(index));
  Require(static_cast<bool>(value), "tensor {} is read before it has a value", index);
  return values_[index] = Constant(value);
}

Tensor Translation::ValueOfInput(int input, const Dims& order) const {
  if (const fb::Blocks* blocks = BlocksOf(InputTensor(input))) {
    const auto stored = [&](const fb::Tensor& of) {
      Tensor value = shared_.file.StoredValueOf(of);
      if (!value) throw Unimplemented("only constants may be quantized in blocks");
      return value;
    };
    return DequantizedBlocks(
        stored(InputTensor(input)), stored(tensor(blocks->scales())),
        blocks->zero_points() < 0 ? Tensor() : stored(tensor(blocks->zero_points())),
        blocks->size(), order);
  }
  return num_outputs() == 0
             ? shared_.file.ValueOf(InputTensor(input), order)
             : shared_.file.ValueFor(*op_, InputTensor(input), OutputTensor(), order);
}

Output Translation::In(int input) {
  const int64_t index = At(op_->inputs(), input, "input");
  if (BlocksOf(InputTensor(input)) != nullptr) return Constant(ValueOfInput(input));
  // What such a constant stands for depends on its reader.
  if (InputTensor(input).type() == fb::TensorType::UINT8 && IsQuantized(InputTensor(input))) {
    if (const Tensor value = ValueOfInput(input)) return Constant(value);
  }
  return Get(index);
}

Outputs Translation::Inputs() {
  Outputs inputs;
  for (int i = 0; i < num_inputs(); ++i) inputs.push_back(In(i));
  return inputs;
}

std::vector<DType> Translation::OutputTypes() const {
  std::vector<DType> types;
  for (int i = 0; i < num_outputs(); ++i) types.push_back(OutputType(i));
  return types;
}

Output Translation::Permuted(int input, const Dims& order) {
  if (const Tensor weights = ValueOfInput(input, order)) return Constant(weights);
  const Output value = In(input);
  const Tensor halves = HalvesBehind(value);
  return halves ? Constant(WidenedHalves(halves, order)) : Emit("Transpose", {value, Ints(order)});
}

Output Translation::Picked(int table, FunctionRef<Output(Output)> pick) {
  const fb::Tensor& of = InputTensor(table);
  const Tensor stored =
      of.type() == fb::TensorType::INT8 && GridOf(of) ? shared_.file.StoredValueOf(of) : Tensor();
  if (stored) return FromStored(pick(Constant(stored)), of);
  const Output value = In(table);
  return HalvesBehind(value) ? Cast(pick(value.node->inputs[0]), DType::kFloat) : pick(value);
}

Tensor Translation::ConstantIn(int input) {
  std::optional<Tensor> value = ValueOfInput(input);
  if (!*value) value = EvaluateConstant(In(input));
  if (!value) throw Unimplemented("input {} must be a constant", input);
  return *value;
}

Output Translation::FromStored(Output stored, const fb::Tensor& as) {
  if (!IsQuantized(as)) return stored;
  const Output steps = Emit("Sub", {Cast(stored, DType::kFloat), Float(ActivationGrid(as).zero)});
  return Emit("Mul", {steps, Float(ActivationGrid(as).scale)});
}

Output Translation::ToStored(Output real, const fb::Tensor& as) {
  if (!IsQuantized(as)) return real;
  return Cast(Emit("AddV2", {Steps(*this, real, as), Float(ActivationGrid(as).zero)}),
              ToDType(as.type()));
}

void Translation::Translate() {
  const Rule& rule = *FindRule(shared_.file, *op_);
  const Outputs results = rule.translate(*this);
  Require(std::ssize(results) >= num_outputs(), "it has {} outputs, not {}", results.size(),
          num_outputs());
  for (int i = 0; i < num_outputs(); ++i) {
    if (results[i].node == nullptr) continue;
    const fb::Tensor& output = OutputTensor(i);
    shared_.has_hybrid_products |= output.type() == fb::TensorType::FLOAT32 && Has(0) && Has(1) &&
                                   !IsQuantized(InputTensor(0)) && IsQuantized(InputTensor(1));
    bool needs_rounding = IsQuantized(output) && !rule.moves;
    for (int input = 0; input < num_inputs() && IsQuantized(output) && !needs_rounding; ++input)
      needs_rounding = Has(input) && IsQuantized(InputTensor(input)) &&
                       GridOf(InputTensor(input)) != GridOf(output);
    Set(op_->outputs()->Get(i), needs_rounding ? Rounded(*this, results[i], output) : results[i]);
  }
}

void Translation::TranslateOperators() {
  for (int64_t i = 0; i < Count(subgraph_.operators()); ++i) {
    op_ = At(subgraph_.operators(), i, "operator");
    set_scope(fmt::format("{}/", i));
    try {
      Translate();
    } catch (const Error& error) {
      throw error.Within(fmt::format("operator {} ({})", i, shared_.file.NameOf(*op_)));
    }
  }
  set_scope("");
}

}  // namespace ab::tflite
