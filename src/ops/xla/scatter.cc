#include "ops/xla/scatter.h"

#include <unordered_map>

#include "ops/math/arithmetic.h"
#include "ops/xla/elements.h"

namespace ab::xla {
namespace {

// Null unless there is a loop for the body.
compute::Loop::Function LoopOf(const Body& body, DType type) {
  if (kSixteenBitFloats.contains(type)) return nullptr;
  const std::string_view op = body.op();
  const Formula* formula = op == "AddV2"     ? &kAddition
                           : op == "Mul"     ? &kMultiplication
                           : op == "Maximum" ? &kMaximum
                           : op == "Minimum" ? &kMinimum
                                             : nullptr;
  return formula == nullptr ? nullptr : formula->For(type).run;
}

// Each round has at most one update for each place.
void ScatterInRounds(const Body& body, const Tensors& updates, std::span<const int64_t> places,
                     Tensors& targets) {
  struct Round {
    std::vector<int64_t> from;
    std::vector<int64_t> to;
  };
  std::vector<Round> rounds;
  std::unordered_map<int64_t, size_t> visits;
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    if (places[i] < 0) continue;
    const size_t round = visits[places[i]]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].from.push_back(i);
    rounds[round].to.push_back(places[i]);
  }
  for (const auto& [from, to] : rounds) {
    const Tensors results = body.Combine(Taken(targets, to), Taken(updates, from));
    for (size_t i = 0; i < targets.size(); ++i) Put(results[i], to, targets[i]);
  }
}

}  // namespace

void ScatterElements(const Body& body, const Tensors& updates, std::span<const int64_t> places,
                     Tensors& targets) {
  Tensor& target = targets.front();
  const auto loop = LoopOf(body, target.dtype());
  if (targets.size() > 1 || (loop == nullptr && body.op() != Body::kSecond))
    return ScatterInRounds(body, updates, places, targets);
  const auto size = static_cast<int64_t>(SizeOf(target.dtype()));
  for (int64_t i = 0, count = 1; i < std::ssize(places); i += std::exchange(count, 1)) {
    if (places[i] < 0) continue;
    while (i + count < std::ssize(places) && places[i + count] == places[i] + count) ++count;
    std::byte* to = target.bytes() + places[i] * size;
    if (loop == nullptr) {
      CopyElements(updates[0], i, target, places[i], count);
    } else {
      loop({{to, updates[0].bytes() + i * size}, to, count});
    }
  }
}

}  // namespace ab::xla
