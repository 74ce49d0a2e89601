// The fused LSTM, RNN and SVDF operators, as the loops that Keras writes. Their state starts at
// zero on every run, as in most Keras layers, unless it is to be kept, as LiteRT keeps it.
#include <algorithm>
#include <array>

#include "framework/prepared.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// The inputs that hold the state of a layer that goes one way.
constexpr int kRnnState = 4;
constexpr int kSvdfState = 4;
constexpr int kLstmStates = 18;

constexpr int kNoInput = -1;

struct Cell {
  std::vector<int64_t> state_sizes;
  // From one step's input and the states to the next states, of which the first is the output.
  std::function<Outputs(Builder&, Output, const Outputs&)> step;
};

// These inputs, each [units, depth], side by side as one [depth, all units]. Vectors are only
// joined, unless they stand for diagonal matrices.
Tensor JoinedWeights(Translation& t, int first, int end, bool are_diagonal = false) {
  std::vector<Tensor> parts;
  for (int i = first; i < end; ++i) {
    const Tensor part = t.ConstantIn(i);
    parts.push_back(are_diagonal && part.rank() == 1 ? RunOnce("MatrixDiag", {part}).front()
                                                     : part);
  }
  parts.push_back(Tensor::Scalar(0));
  const Tensor joined = parts.size() == 2 ? parts.front() : RunOnce("ConcatV2", parts).front();
  return joined.rank() == 1
             ? joined
             : RunOnce("Transpose", {joined, Tensor::Vector<int32_t>({1, 0})}).front();
}

// The weights for the input, and below them any for an auxiliary one, from `auxiliary` on.
Tensor InputWeights(Translation& t, int first, int end, int auxiliary) {
  Tensor own = JoinedWeights(t, first, end);
  if (auxiliary == kNoInput || !t.Has(auxiliary)) return own;
  const Tensor others = JoinedWeights(t, auxiliary, auxiliary + end - first);
  return RunOnce("ConcatV2", {own, others, Tensor::Scalar(0)}).front();
}

Output Affine(Builder& b, Output x, const Tensor& weights, Output h, const Tensor& recurrent) {
  return b.Emit("AddV2", {b.Emit("MatMul", {x, b.Constant(weights)}),
                          b.Emit("MatMul", {h, b.Constant(recurrent)})});
}

// From input `first` on: weights, recurrent weights, bias.
Cell RnnCell(Translation& t, int first, fb::Activation activation, int auxiliary = kNoInput) {
  const Tensor weights = InputWeights(t, first, first + 1, auxiliary);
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
  Lstm(Translation& t, int first, const Options& options, int auxiliary = kNoInput)
      : skipped_(t.Has(first) ? 0 : 1),
        weights_(InputWeights(t, first + skipped_, first + 4,
                              auxiliary == kNoInput ? kNoInput : auxiliary + skipped_)),
        recurrent_(JoinedWeights(t, first + 4 + skipped_, first + 8, /*are_diagonal=*/true)),
        bias_(JoinedWeights(t, first + 11 + skipped_, first + 15)),
        activation_(options.activation()),
        cell_clip_(options.cell_clip()),
        projection_clip_(options.projection_clip()),
        is_integer_(IsQuantized(t.InputTensor(0))) {
    Require(recurrent_.rank() == 2, "the recurrent weights are {}", recurrent_);
    const auto optional = [&](int input) { return t.Has(input) ? t.ConstantIn(input) : Tensor(); };
    constexpr int kFirstNorm = 20;
    for (int gate = skipped_; gate < 4; ++gate) {
      if (gate != kCell) peepholes_[gate] = optional(first + 8 + std::min(gate, 2));
      // A layer that goes both ways has no norms.
      if (auxiliary == kNoInput) norms_[gate] = optional(kFirstNorm + gate);
      biases_[gate] = t.ConstantIn(first + 11 + gate);
    }
    if (t.Has(first + 15)) projection_ = JoinedWeights(t, first + 15, first + 16);
    projection_bias_ = optional(first + 16);
  }

  Cell AsCell() const { return {{recurrent_.dim(0), biases_[kForget].size()}, *this}; }

  Outputs operator()(Builder& b, Output x, const Outputs& states) const {
    const Outputs parts =
        b.EmitAll("Split", {b.Int(1), Sums(b, x, states[0])}, {{"num_split", 4 - skipped_}});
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

  Output Sums(Builder& b, Output x, Output h) const {
    const auto biased = [&](Output sums) { return b.Emit("BiasAdd", {sums, b.Constant(bias_)}); };
    if (norms_[kForget]) return Affine(b, x, weights_, h, recurrent_);
    if (!is_integer_) return biased(Affine(b, x, weights_, h, recurrent_));
    // LiteRT holds the sums in 16 bits, and saturates after each product.
    constexpr double kGreatest = 8;
    const Output first =
        b.Clip(biased(b.Emit("MatMul", {x, b.Constant(weights_)})), -kGreatest, kGreatest);
    return b.Clip(b.Emit("AddV2", {first, b.Emit("MatMul", {h, b.Constant(recurrent_)})}),
                  -kGreatest, kGreatest);
  }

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
  bool is_integer_;
};

// A cell's states between runs. They are these inputs of the operator.
class States {
 public:
  States(Translation& t, std::vector<int64_t> sizes, std::vector<int> inputs)
      : t_(t), sizes_(std::move(sizes)), inputs_(std::move(inputs)) {
    t.shared().has_recurrent_state = true;
    for (int i = 0; i < std::ssize(sizes_) && t.shared().keeps_state; ++i) {
      auto& kept = t.shared().kept_states;
      const Shape shape{ListOf<int64_t>(t.InputTensor(inputs_[i]).shape())};
      Require(shape.is_complete() && shape.rank() == 2 && shape[1] == sizes_[i],
              "its state has the shape {}", shape);
      const Attrs attrs = {{"shared_name", fmt::format("tflite/state_{}", kept.size())},
                           {"dtype", DType::kFloat},
                           {"shape", shape}};
      kept.emplace_back(attrs, shape);
      variables_.push_back(t.Variable(attrs));
    }
  }
  States(Translation& t, const Cell& cell, int first)
      : States(t, cell.state_sizes, {first, first + 1}) {}

  // A quantized layer holds its states in integers.
  Outputs AsHeld(Builder& b, Outputs states) const {
    for (size_t i = 0; i < sizes_.size(); ++i) {
      if (t_.Has(inputs_[i])) states[i] = Rounded(b, states[i], t_.InputTensor(inputs_[i]));
    }
    return states;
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
  std::vector<int> inputs_;
  Outputs variables_;
};

Output Scan(Translation& t, Output input, const Cell& cell, int first_state, bool is_time_major,
            bool is_backward = false) {
  const auto swapped = [&](Output x) {
    return is_time_major ? x : t.Emit("Transpose", {x, t.Ints({1, 0, 2})});
  };
  const auto reversed = [&](Output x) {
    return is_backward ? t.Emit("ReverseV2", {x, t.Ints({0})}) : x;
  };
  const Attrs of_floats = {{"element_dtype", DType::kFloat}};
  const Output sequence = reversed(swapped(input));
  const Output steps = t.SizeOfAxis(sequence, 0);

  enum : uint8_t { kStep, kSteps, kInputs, kOutputs, kStates };
  Outputs variables = {t.Int(0), steps,
                       t.Emit("TensorListFromTensor", {sequence, t.Ints({-1, -1})}),
                       t.Emit("TensorListReserve", {t.Ints({-1, -1}), steps}, of_floats)};
  const States states(t, cell, first_state);
  for (const Output& state : states.Start(t.SizeOfAxis(sequence, 1))) variables.push_back(state);
  const std::vector<DType> types = DTypesOf(variables);
  const FunctionName goes_on = t.Define("steps_remain", types, [](Builder& b, const Outputs& v) {
    return b.EmitAll("Less", {v[kStep], v[kSteps]});
  });
  const FunctionName step = t.Define("step", types, [&](Builder& b, const Outputs& v) {
    const Output x =
        b.Emit("TensorListGetItem", {v[kInputs], v[kStep], b.Ints({-1, -1})}, of_floats);
    Outputs next = states.AsHeld(b, cell.step(b, x, {v.begin() + kStates, v.end()}));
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
  const Outputs next =
      states.AsHeld(t, cell.step(t, t.In(0), states.Start(t.SizeOfAxis(t.In(0), 0))));
  states.End(next);
  return next.front();
}

// Its inputs: x, the last output, one matrix for both, the bias and the last cell state.
Outputs BasicLstm(Translation& t) {
  constexpr int kLastOutput = 1, kLastCell = 4;
  const Output weights = t.Permuted(2, {1, 0});
  std::optional<States> states;
  Outputs last;
  if (t.InputTensor(kLastOutput).is_variable()) {
    const int64_t units = t.ConstantIn(3).size() / 4;
    states.emplace(t, std::vector{units, units}, std::vector{kLastOutput, kLastCell});
    last = states->Start(t.SizeOfAxis(t.In(0), 0));
  } else {
    last = {t.In(kLastOutput), t.In(kLastCell)};
  }
  const Output product = t.Emit("MatMul", {t.Join({t.In(0), last[0]}, 1), weights});
  const Outputs sums =
      t.EmitAll("Split", {t.Int(1), t.Emit("BiasAdd", {product, t.In(3)})}, {{"num_split", 4}});
  const auto gated = [&](int gate, Output x) {
    return t.Emit("Mul", {t.Emit("Sigmoid", {sums[gate]}), x});
  };
  const Output c = t.Emit("AddV2", {gated(0, t.Emit("Tanh", {sums[1]})), gated(2, last[1])});
  const Outputs next = {gated(3, t.Emit("Tanh", {c})), c};
  if (states) states->End(states->AsHeld(t, next));
  return {next[0], next[1], {}, {}};
}

// Each filter remembers its last projections of the input, and weighs them over time. A unit is the
// sum of `rank` filters.
Output Svdf(Translation& t) {
  const auto& options = t.Options<fb::SvdfOptions>();
  const Tensor over_time = t.ConstantIn(2);
  Require(over_time.rank() == 2 && over_time.size() > 0 && options.rank() > 0 &&
              over_time.dim(0) % options.rank() == 0,
          "the rank {} does not suit weights of {}", options.rank(), over_time);
  const int64_t filters = over_time.dim(0), memory = over_time.dim(1);
  const States states(t, {over_time.size()}, std::vector{kSvdfState});
  const Output last = states.Start(t.SizeOfAxis(t.In(0), 0)).front();
  const Output newest = states.AsHeld(t, {t.Emit("MatMul", {t.In(0), t.Permuted(1, {1, 0})})})[0];
  const Output history = t.Join({t.Part(t.Reshape(last, {-1, filters, memory}), 2, 1, 0),
                                 t.Reshape(newest, {-1, filters, 1})},
                                2);
  states.End(Outputs{t.Reshape(history, {-1, over_time.size()})});
  const Output terms = t.Reshape(t.Emit("Mul", {history, t.Constant(over_time)}),
                                 {-1, filters / options.rank(), options.rank() * memory});
  Output sums = t.Emit("Sum", {terms, t.Int(2)});
  if (t.Has(3)) sums = t.Emit("BiasAdd", {sums, t.In(3)});
  // LiteRT's integer kernel leaves the activation to the output's range.
  return IsQuantized(t.OutputTensor()) ? sums : t.Activated(sums, options.activation());
}

// An auxiliary input with weights joins the input. One without is the backward cell's own input.
Outputs BothWays(Translation& t, const Cell& forward, const Cell& backward, const auto& options,
                 std::array<int, 2> first_states, int auxiliary, int its_weights) {
  const Output input = t.Has(its_weights) ? t.Join({t.In(0), t.In(auxiliary)}, 2) : t.In(0);
  const Output second = t.Has(auxiliary) && !t.Has(its_weights) ? t.In(auxiliary) : input;
  Outputs outputs = {Scan(t, input, forward, first_states[0], options.time_major()),
                     Scan(t, second, backward, first_states[1], options.time_major(), true)};
  return options.merge_outputs() ? t.EmitAll("ConcatV2", {outputs[0], outputs[1], t.Int(2)})
                                 : outputs;
}

}  // namespace

void AddRecurrentRules(Rules& rules) {
  using enum fb::Builtin;
  rules[RNN] = Single([](Translation& t) {
    return OneStep(t, RnnCell(t, 1, t.Options<fb::RnnOptions>().activation()), kRnnState);
  });
  rules[SVDF] = Single(Svdf);
  rules[LSTM] = {[](Translation& t) {
    const auto& options = t.Options<fb::LstmOptions>();
    if (options.kernel_type() != 0) return BasicLstm(t);
    return Outputs{OneStep(t, Lstm(t, 1, options).AsCell(), kLstmStates)};
  }};
  rules[UNIDIRECTIONAL_SEQUENCE_RNN] = Single([](Translation& t) {
    const auto& options = t.Options<fb::SequenceRnnOptions>();
    return Scan(t, t.In(0), RnnCell(t, 1, options.activation()), kRnnState, options.time_major());
  });
  rules[UNIDIRECTIONAL_SEQUENCE_LSTM] = Single([](Translation& t) {
    const auto& options = t.Options<fb::SequenceLstmOptions>();
    return Scan(t, t.In(0), Lstm(t, 1, options).AsCell(), kLstmStates, options.time_major());
  });
  rules[BIDIRECTIONAL_SEQUENCE_RNN] = {[](Translation& t) {
    const auto& options = t.Options<fb::BidirectionalRnnOptions>();
    return BothWays(t, RnnCell(t, 1, options.activation(), 10),
                    RnnCell(t, 5, options.activation(), 11), options, {4, 8}, 9, 10);
  }};
  rules[BIDIRECTIONAL_SEQUENCE_LSTM] = {[](Translation& t) {
    const auto& options = t.Options<fb::BidirectionalLstmOptions>();
    return BothWays(t, Lstm(t, 1, options, 40).AsCell(), Lstm(t, 18, options, 44).AsCell(), options,
                    {35, 37}, 39, 41);
  }};
}

}  // namespace ab::tflite
