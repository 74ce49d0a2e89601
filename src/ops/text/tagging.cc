// The best sequence of states under a model of transitions, as a conditional random field has.
#include <algorithm>
#include <limits>

#include "framework/op.h"

namespace ab {
namespace {

// Ties go to the later state. A step that no allowed path reaches has the state kNoState.
class Tagger {
 public:
  explicit Tagger(const Call& call)
      : states_(call.input(0).dim(call.input(0).rank() - 1)),
        allowed_(call.input(2).values<bool>()),
        weights_(call.input(3).values<float>()),
        adds_(call.attrs().GetBool("use_log_space")),
        has_ends_(call.attrs().GetBool("use_start_and_end_states")) {
    const int64_t size = states_ + (has_ends_ ? 1 : 0);
    for (const Tensor* matrix : {&call.input(2), &call.input(3)}) {
      Require(matrix->size() == 0 || matrix->shape() == Shape{size, size},
              "transitions must be empty or [{0},{0}], not {1}", size, matrix->shape());
    }
    Require(adds_ || std::ranges::all_of(weights_, [](float weight) { return weight >= 0; }),
            "weights must not be negative, unless use_log_space is set");
  }

  void Greedy(const float* scores, std::span<int32_t> tags) const {
    int64_t previous = states_;
    for (int32_t& tag : tags) {
      Best best;
      for (int64_t state = 0; state < states_ && previous != kNoState; ++state) {
        float score = scores[state];
        if (Move(previous, state, score) && (&tag != &tags.back() || Move(state, states_, score)))
          best.Offer(state, score);
      }
      previous = tag = best.state;
      scores += states_;
    }
  }

  void Viterbi(const float* scores, std::span<int32_t> tags) const {
    // For each step and state: the state before it on the best way there.
    std::vector<Best> table(tags.size() * states_);
    const auto at_step = [&](size_t step) {
      return std::span(table).subspan(step * states_, states_);
    };
    for (size_t step = 0; step < tags.size(); ++step, scores += states_) {
      for (int64_t state = 0; state < states_; ++state) {
        if (float score = scores[state]; step > 0) {
          at_step(step)[state] = BestWayTo(state, score, at_step(step - 1));
        } else if (Move(states_, state, score)) {
          at_step(step)[state] = {static_cast<int32_t>(states_), score};
        }
      }
      if (!adds_) Rescale(at_step(step));
    }
    int32_t state = BestWayTo(states_, adds_ ? 0 : 1, at_step(tags.size() - 1)).state;
    for (size_t step = tags.size(); step-- > 0;) {
      tags[step] = state;
      if (state != kNoState) state = at_step(step)[state].state;
    }
  }

 private:
  static constexpr int32_t kNoState = -1;

  struct Best {
    void Offer(int64_t candidate, float total) {
      if (total >= score) *this = {static_cast<int32_t>(candidate), total};
    }

    int32_t state = kNoState;
    double score = std::numeric_limits<float>::lowest();
  };

  float Combine(float a, double b) const { return static_cast<float>(adds_ ? a + b : a * b); }

  // Weighs `score`, and says whether the move is allowed. The state `states_` is the start or end.
  bool Move(int64_t from, int64_t to, float& score) const {
    if (!has_ends_ && (from == states_ || to == states_)) return true;
    const int64_t index = from * (states_ + (has_ends_ ? 1 : 0)) + to;
    if (!weights_.empty()) score = Combine(score, weights_[index]);
    return allowed_.empty() || allowed_[index];
  }

  Best BestWayTo(int64_t state, float own_score, std::span<const Best> before) const {
    Best best;
    for (int64_t from = 0; from < states_; ++from) {
      float score = Combine(own_score, before[from].score);
      if (before[from].state != kNoState && Move(from, state, score)) best.Offer(from, score);
    }
    return best;
  }

  // So that a long product does not vanish.
  static void Rescale(std::span<Best> step) {
    double highest = 0;
    for (const Best& each : step) highest = std::max(highest, each.score);
    for (Best& each : step) each.score /= highest > 0 ? highest : 1;
  }

  int64_t states_;
  std::span<const bool> allowed_;
  std::span<const float> weights_;
  bool adds_;
  bool has_ends_;
};

const Op kConstrainedSequence =
    Define(
        "ConstrainedSequence(scores: float, sequence_lengths: Tin, allowed_transitions: bool, "
        "transition_weights: float) -> (states: int32, states_splits: Tsplits) where Tin: index; "
        "Tsplits: index = int64; use_viterbi: bool; use_log_space: bool; "
        "use_start_and_end_states: bool")
        .Shape([](Inference& c) {
          for (const int output : {0, 1}) c.SetShape(output, {kUnknown});
          const Shape& scores = c.shape(0);
          Require(scores.rank() == 2 || scores.rank() == 3, "scores must have rank 2 or 3");
          Merge(scores.rank() == 3 ? scores[0] : 1, c.partial_shape(1).num_elements());
        })
        .AllocatesOutputs()
        .Kernel([](Call& call) {
          const Tensor& scores = call.input(0);
          const int64_t steps = scores.dim(scores.rank() - 2);
          std::vector<int64_t> splits = {0};
          for (const int64_t length : call.input(1).ToIntegers()) {
            Require(length >= 0 && length <= steps, "the length {} is not in [0, {}]", length,
                    steps);
            splits.push_back(CheckedAdd(splits.back(), length));
          }
          const Tagger tagger(call);
          const auto decode =
              call.attrs().GetBool("use_viterbi") ? &Tagger::Viterbi : &Tagger::Greedy;
          const std::span<int32_t> tags = call.Allocate(0, {splits.back()}).values<int32_t>();
          const int64_t rows = std::ssize(splits) - 1;
          for (int64_t row = 0; row < rows; ++row) {
            if (splits[row] == splits[row + 1]) continue;
            (tagger.*decode)(scores.data<float>() + row * (scores.size() / rows),
                             tags.subspan(splits[row], splits[row + 1] - splits[row]));
          }
          call.SetOutput(1,
                         Tensor::OfIntegers(call.attrs().GetType("Tsplits"), {rows + 1}, splits));
        });

}  // namespace
}  // namespace ab
