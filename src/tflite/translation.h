// Turns one subgraph into TensorFlow ops, which the compiler then fuses like any others.
//
// A quantized tensor becomes the floats that it stands for, rounded to its steps after each op.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "tflite/builder.h"

namespace ab::tflite {

// What the subgraphs of one file share.
struct Shared {
  const File& file;
  std::shared_ptr<FunctionLibrary> functions;
  // By index, and whether it is a loop's condition. No name yet: it is being translated.
  std::map<std::pair<int, bool>, FunctionName> subgraphs{};
  int depth = 0;
  std::set<int> initializers{};  // The subgraphs to run once, on loading.
  bool keeps_state = false;
  bool has_recurrent_state = false;
  bool has_hybrid_products = false;                    // Of floats by int8 weights.
  std::vector<std::pair<Attrs, Shape>> kept_states{};  // The variables that hold it.
};

FunctionName FunctionOf(Shared& shared, int subgraph, bool is_condition = false);

// To the steps of a quantized tensor. Others are left alone.
Output Rounded(Builder& b, Output real, const fb::Tensor& as);

class Translation : public Builder {
 public:
  Translation(Shared& shared, int index, Graph& graph);

  const fb::Subgraph& subgraph() const { return subgraph_; }
  const fb::Tensor& tensor(int64_t index) const {
    return *At(subgraph_.tensors(), index, "tensor");
  }
  Shared& shared() const { return shared_; }

  // Give each of the subgraph's inputs a value, translate, and then ask for its outputs.
  void Set(int64_t index, Output value);
  void TranslateOperators();
  Output Get(int64_t index);

  // Between the floats and the integers that a quantized tensor stores. Others are left alone.
  Output FromStored(Output stored, const fb::Tensor& as);
  Output ToStored(Output real, const fb::Tensor& as);

  // ---- For the rule of the operator that is being translated

  const fb::Operator& op() const { return *op_; }
  int num_inputs() const { return static_cast<int>(Count(op_->inputs())); }
  int64_t num_outputs() const { return Count(op_->outputs()); }
  bool Has(int input) const { return input < num_inputs() && op_->inputs()->Get(input) >= 0; }
  const fb::Tensor& InputTensor(int input) const {
    return tensor(At(op_->inputs(), input, "input"));
  }
  const fb::Tensor& OutputTensor(int output = 0) const {
    return tensor(At(op_->outputs(), output, "output"));
  }
  DType OutputType(int output = 0) const { return WorkingType(OutputTensor(output)); }
  std::vector<DType> OutputTypes() const;

  Output In(int input);
  Outputs Inputs();
  Output ScalarIn(int input) { return Reshape(In(input), {}); }
  // The input with its axes in this order. Weights are reordered now, to be kept only once.
  Output Permuted(int input, const Dims& order);
  // Some of an input's elements. A table of bytes or halves stays one, and only they are widened.
  Output Picked(int table, FunctionRef<Output(Output)> pick);
  // Throws UNIMPLEMENTED unless the input is a constant.
  Tensor ConstantIn(int input);

  // With every default if the file has none.
  template <class T>
  const T& Options() const {
    // A table of no fields: its list of fields, and then itself.
    alignas(8) static constexpr uint8_t kEmpty[] = {4, 0, 4, 0, 4, 0, 0, 0};
    const void* given = nullptr;
    if constexpr (fb::OptionsTraits<T>::enum_value != fb::Options::NONE) {
      if (op_->options_type() == fb::OptionsTraits<T>::enum_value) given = op_->options();
    } else if (op_->more_options_type() == fb::MoreOptionsTraits<T>::enum_value) {
      given = op_->more_options();
    }
    return *static_cast<const T*>(given != nullptr ? given : kEmpty + 4);
  }

 private:
  void Translate();
  Tensor ValueOfInput(int input, const Dims& order = {}) const;

  Shared& shared_;
  const fb::Subgraph& subgraph_;
  std::map<int64_t, Output> values_;
  const fb::Operator* op_ = nullptr;
};

struct Rule {
  // An output that is only LiteRT's working memory is given as no node.
  std::function<Outputs(Translation&)> translate;
  // It only moves its inputs' elements, so they need no rounding unless their steps change.
  bool moves = false;
};

using Rules = std::map<fb::Builtin, Rule>;
void AddArithmeticRules(Rules& rules);
void AddArrayRules(Rules& rules);
void AddLayerRules(Rules& rules);
void AddLookupRules(Rules& rules);
void AddRecurrentRules(Rules& rules);
void AddStableHloRules(Rules& rules);
void AddStateRules(Rules& rules);

// By the custom operator's name.
using CustomRules = std::map<std::string, Rule>;
void AddDetectionRules(CustomRules& rules);
void AddMediaPipeRules(CustomRules& rules);

// Null if we lack the operator.
const Rule* FindRule(const File& file, const fb::Operator& op);

// A rule for an operator that is a TensorFlow op with the same inputs.
inline Rule Same(std::string op, std::function<Attrs(const Translation&)> attrs = {}) {
  return {[op = std::move(op), attrs = std::move(attrs)](Translation& t) {
    return t.EmitAll(op, t.Inputs(), attrs ? attrs(t) : Attrs());
  }};
}

// One for an operator of one output.
inline Rule Single(std::function<Output(Translation&)> translate) {
  return {[translate = std::move(translate)](Translation& t) { return Outputs{translate(t)}; }};
}

}  // namespace ab::tflite
