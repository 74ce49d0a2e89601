// The fused LSTM and RNN operators, as the loops that Keras writes. Their state starts at zero on
// every run, as in most Keras layers, unless it is to be kept, as LiteRT keeps it.
#include <algorithm>
#include <array>

#include "framework/prepared.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// The inputs that hold the state of a layer that goes one way.
constexpr int kRnnState = 4;
constexpr int kLstmStates = 18;

struct Cell {
  std::vector<int64_t> state_sizes;
  // From one step's input and the states to the next states, of which the first is the output.
  std::function<Outputs(Builder&, Output, const Outputs&)> step;
};

// These inputs, each [units, depth], side by side as one [depth, all units]. Vectors are only
// joined.
Tensor JoinedWeights(Translation& t, int first, int end) {
  std::vector<Tensor> parts;
  for (int i = first; i < end; ++i) parts.push_back(t.ConstantIn(i));
  parts.push_back(Tensor::Scalar(0));
  const Tensor joined = parts.size() == 2 ? parts.front() : RunOnce("ConcatV2", parts).front();
  return joined.rank() == 1
             ? joined
             : RunOnce("Transpose", {joined, Tensor::Vector<int32_t>({1, 0})}).front();
}

Output Affine(Builder& b, Output x, const Tensor& weights, Output h, const Tensor& recurrent) {
  return b.Emit("AddV2", {b.Emit("MatMul", {x, b.Constant(weights)}),
                          b.Emit("MatMul", {h, b.Constant(recurrent)})});
}

// From input `first` on: weights, recurrent weights, bias.
Cell RnnCell(Translation& t, int first, fb::Activation activation) {
  const Tensor weights = JoinedWeights(t, first, first + 1);
  const Tensor recurrent = JoinedWeights(t, first + 1, first + 2);
  const Tensor bias = t.ConstantIn(first + 2);
  return {{bias.size()}, [=](Builder& b, Output x, const Outputs& states) -> Outputs {
            return {b.Activated(
                b.Emit("BiasAdd", {Affine(b, x, weights, states[0], recurrent), b.Constant(bias)}),
                activation)};
          }};
}

// From input `first` on: four weights and four recurrent ones for the input, forget, cell and
// output gates, three peepholes, four biases, and the projection with its bias.
class Lstm {
 public:
  template <class Options>
  Lstm(Translation& t, int first, const Options& options, bool may_normalize)
      : skipped_(t.Has(first) ? 0 : 1),
        weights_(JoinedWeights(t, first + skipped_, first + 4)),
        recurrent_(JoinedWeights(t, first + 4 + skipped_, first + 8)),
        bias_(JoinedWeights(t, first + 11 + skipped_, first + 15)),
        activation_(options.activation()),
        cell_clip_(options.cell_clip()),
        projection_clip_(options.projection_clip()) {
    Require(recurrent_.rank() == 2, "the recurrent weights are {}", recurrent_);
    const auto optional = [&](int input) { return t.Has(input) ? t.ConstantIn(input) : Tensor(); };
    constexpr int kFirstNorm = 20;
    for (int gate = skipped_; gate < 4; ++gate) {
      if (gate != kCell) peepholes_[gate] = optional(first + 8 + std::min(gate, 2));
      if (may_normalize) norms_[gate] = optional(kFirstNorm + gate);
      biases_[gate] = t.ConstantIn(first + 11 + gate);
    }
    if (t.Has(first + 15)) projection_ = JoinedWeights(t, first + 15, first + 16);
    projection_bias_ = optional(first + 16);
  }

  Cell AsCell() const { return {{recurrent_.dim(0), biases_[kForget].size()}, *this}; }

  Outputs operator()(Builder& b, Output x, const Outputs& states) const {
    Output sums = Affine(b, x, weights_, states[0], recurrent_);
    if (!norms_[kForget]) sums = b.Emit("BiasAdd", {sums, b.Constant(bias_)});
    const Outputs parts = b.EmitAll("Split", {b.Int(1), sums}, {{"num_split", 4 - skipped_}});
    const auto gate = [&](int which, Output c) {
      return Gate(b, which, parts[which - skipped_], c);
    };
    const Output forget = gate(kForget, states[1]);
    const Output input =
        skipped_ == 1 ? b.Emit("Sub", {b.Float(1), forget}) : gate(kInput, states[1]);
    Output c = b.Emit("AddV2", {b.Emit("Mul", {forget, states[1]}),
                                b.Emit("Mul", {input, gate(kCell, states[1])})});
    if (cell_clip_ > 0) c = b.Clip(c, -cell_clip_, cell_clip_);
    Output h = b.Emit("Mul", {gate(kOutput, c), b.Activated(c, activation_)});
    if (projection_) {
      h = b.Emit("MatMul", {h, b.Constant(projection_)});
      if (projection_bias_) h = b.Emit("BiasAdd", {h, b.Constant(projection_bias_)});
      if (projection_clip_ > 0) h = b.Clip(h, -projection_clip_, projection_clip_);
    }
    return {h, c};
  }

 private:
  static constexpr int kInput = 0, kForget = 1, kCell = 2, kOutput = 3;

  Output Gate(Builder& b, int which, Output sum, Output c) const {
    if (peepholes_[which])
      sum = b.Emit("AddV2", {sum, b.Emit("Mul", {c, b.Constant(peepholes_[which])})});
    if (norms_[which]) {
      const auto mean = [&](Output y) {
        return b.Emit("Mean", {y, b.Int(-1)}, {{"keep_dims", true}});
      };
      const Output centred = b.Emit("Sub", {sum, mean(sum)});
      const Output scale =
          b.Emit("Rsqrt", {b.Emit("AddV2", {mean(b.Emit("Square", {centred})), b.Float(1e-8F)})});
      sum = b.Emit("Mul", {b.Emit("Mul", {centred, scale}), b.Constant(norms_[which])});
      sum = b.Emit("BiasAdd", {sum, b.Constant(biases_[which])});
    }
    return which == kCell ? b.Activated(sum, activation_) : b.Emit("Sigmoid", {sum});
  }

  int skipped_;  // One if the input gate is left out, and is one less the forget gate.
  Tensor weights_, recurrent_, bias_, projection_, projection_bias_;
  std::array<Tensor, 4> peepholes_, norms_, biases_;
  fb::Activation activation_;
  float cell_clip_, projection_clip_;
};

Output SizeOfAxis(Builder& b, Output x, int axis) {
  return b.Emit("GatherV2", {b.Emit("Shape", {x}), b.Int(axis), b.Int(0)});
}

// A cell's states between runs. They are the operator's inputs from `first` on.
class States {
 public:
  States(Translation& t, const Cell& cell, int first) : t_(t), sizes_(cell.state_sizes) {
    t.shared().has_recurrent_state = true;
    for (int i = 0; i < std::ssize(sizes_) && t.shared().keeps_state; ++i) {
      auto& kept = t.shared().kept_states;
      const Shape shape{ListOf<int64_t>(t.InputTensor(first + i).shape())};
      Require(shape.is_complete() && shape.rank() == 2 && shape[1] == sizes_[i],
              "its state has the shape {}", shape);
      const Attrs attrs = {{"shared_name", fmt::format("tflite/state_{}", kept.size())},
                           {"dtype", DType::kFloat},
                           {"shape", shape}};
      kept.emplace_back(attrs, shape);
      variables_.push_back(t.Emit("VarHandleOp", {}, attrs));
    }
  }

  Outputs Start(Output batch) const {
    Outputs states;
    for (size_t i = 0; i < sizes_.size(); ++i) {
      const Output shape = t_.Emit("Pack", {batch, t_.Int(static_cast<int32_t>(sizes_[i]))});
      if (variables_.empty()) {
        states.push_back(t_.Emit("Fill", {shape, t_.Float(0)}));
      } else {
        const Output last = t_.Emit("ReadVariableOp", {variables_[i]}, {{"dtype", DType::kFloat}});
        states.push_back(t_.Emit("BroadcastTo", {last, shape}));
      }
    }
    return states;
  }

  void End(std::span<const Output> states) const {
    for (size_t i = 0; i < variables_.size(); ++i)
      t_.EmitAll("AssignVariableOp", {variables_[i], states[i]});
  }

 private:
  Translation& t_;
  std::vector<int64_t> sizes_;
  Outputs variables_;
};

Output Scan(Translation& t, const Cell& cell, int first_state, bool is_time_major,
            bool is_backward = false) {
  const auto swapped = [&](Output x) {
    return is_time_major ? x : t.Emit("Transpose", {x, t.Ints({1, 0, 2})});
  };
  const auto reversed = [&](Output x) {
    return is_backward ? t.Emit("ReverseV2", {x, t.Ints({0})}) : x;
  };
  const Attrs of_floats = {{"element_dtype", DType::kFloat}};
  const Output sequence = reversed(swapped(t.In(0)));
  const Output steps = SizeOfAxis(t, sequence, 0);

  enum : uint8_t { kStep, kSteps, kInputs, kOutputs, kStates };
  Outputs variables = {t.Int(0), steps,
                       t.Emit("TensorListFromTensor", {sequence, t.Ints({-1, -1})}),
                       t.Emit("TensorListReserve", {t.Ints({-1, -1}), steps}, of_floats)};
  const States states(t, cell, first_state);
  for (const Output& state : states.Start(SizeOfAxis(t, sequence, 1))) variables.push_back(state);
  const auto function = [&](const std::string& name, const auto& body) {
    Graph graph(t.graph().functions());
    Builder b(graph);
    Outputs arguments;
    for (const Output& variable : variables) arguments.push_back(b.Placeholder(variable.dtype()));
    return b.Finish(name, arguments, body(b, arguments));
  };
  const FunctionName goes_on = function("steps_remain", [](Builder& b, const Outputs& v) {
    return b.EmitAll("Less", {v[kStep], v[kSteps]});
  });
  const FunctionName step = function("step", [&](Builder& b, const Outputs& v) {
    const Output x =
        b.Emit("TensorListGetItem", {v[kInputs], v[kStep], b.Ints({-1, -1})}, of_floats);
    Outputs next = cell.step(b, x, {v.begin() + kStates, v.end()});
    next.insert(next.begin(), {b.Emit("AddV2", {v[kStep], b.Int(1)}), v[kSteps], v[kInputs],
                               b.Emit("TensorListSetItem", {v[kOutputs], v[kStep], next[0]})});
    return next;
  });
  const Outputs last = t.EmitAll("StatelessWhile", variables, {{"cond", goes_on}, {"body", step}});
  states.End(std::span(last).subspan(kStates));
  return swapped(
      reversed(t.Emit("TensorListStack", {last[kOutputs], t.Ints({-1, -1})}, of_floats)));
}

Output OneStep(Translation& t, const Cell& cell, int first_state) {
  const States states(t, cell, first_state);
  const Outputs next = cell.step(t, t.In(0), states.Start(SizeOfAxis(t, t.In(0), 0)));
  states.End(next);
  return next.front();
}

Outputs BothWays(Translation& t, const Cell& forward, const Cell& backward, const auto& options,
                 std::array<int, 2> first_states, int auxiliary_input) {
  if (t.Has(auxiliary_input)) throw Unimplemented("an auxiliary input is not supported");
  Outputs outputs = {Scan(t, forward, first_states[0], options.time_major()),
                     Scan(t, backward, first_states[1], options.time_major(), true)};
  return options.merge_outputs() ? t.EmitAll("ConcatV2", {outputs[0], outputs[1], t.Int(2)})
                                 : outputs;
}

}  // namespace

void AddRecurrentRules(Rules& rules) {
  using enum fb::Builtin;
  rules[RNN] = Single([](Translation& t) {
    return OneStep(t, RnnCell(t, 1, t.Options<fb::RnnOptions>().activation()), kRnnState);
  });
  rules[LSTM] = Single([](Translation& t) {
    const auto& options = t.Options<fb::LstmOptions>();
    if (options.kernel_type() != 0)
      throw Unimplemented("the basic kernel, of five inputs, is not supported");
    return OneStep(t, Lstm(t, 1, options, true).AsCell(), kLstmStates);
  });
  rules[UNIDIRECTIONAL_SEQUENCE_RNN] = Single([](Translation& t) {
    const auto& options = t.Options<fb::SequenceRnnOptions>();
    return Scan(t, RnnCell(t, 1, options.activation()), kRnnState, options.time_major());
  });
  rules[UNIDIRECTIONAL_SEQUENCE_LSTM] = Single([](Translation& t) {
    const auto& options = t.Options<fb::SequenceLstmOptions>();
    if (options.is_diagonal()) throw Unimplemented("diagonal recurrent weights are not supported");
    return Scan(t, Lstm(t, 1, options, true).AsCell(), kLstmStates, options.time_major());
  });
  rules[BIDIRECTIONAL_SEQUENCE_RNN] = {[](Translation& t) {
    const auto& options = t.Options<fb::BidirectionalRnnOptions>();
    return BothWays(t, RnnCell(t, 1, options.activation()), RnnCell(t, 5, options.activation()),
                    options, {4, 8}, 9);
  }};
  rules[BIDIRECTIONAL_SEQUENCE_LSTM] = {[](Translation& t) {
    const auto& options = t.Options<fb::BidirectionalLstmOptions>();
    return BothWays(t, Lstm(t, 1, options, false).AsCell(), Lstm(t, 18, options, false).AsCell(),
                    options, {35, 37}, 39);
  }};
}

}  // namespace ab::tflite
