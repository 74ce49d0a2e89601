// How each type of SentencePiece model cuts normalized text. Ties and roundings decide tokens, so
// the order of candidates and the precision of each sum are the original's.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <queue>

#include "ops/text/sentencepiece.h"

namespace ab {
namespace {

using Algorithm = SentencePieceModel::Algorithm;

// Of the first character, by its first byte.
size_t LeadingSize(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text.front());
  return std::min<size_t>(text.size(), lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4);
}

size_t CountCharacters(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) text.remove_prefix(LeadingSize(text));
  return count;
}

// An index, with a chance in proportion to the exponential of its element.
size_t Draw(std::span<const double> logits, std::mt19937& random) {
  // The Gumbel trick, which no size of logit can overflow.
  std::extreme_value_distribution<double> noise;
  size_t best = 0;
  double highest = -std::numeric_limits<double>::infinity();
  for (size_t i = 0; i < logits.size(); ++i) {
    if (const double value = logits[i] + noise(random); value > highest) {
      highest = value;
      best = i;
    }
  }
  return best;
}

double LogAddExp(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

}  // namespace

// Calls visit(start, segment) for each piece in `text`, by start and then by size. A character that
// is no piece by itself is the unknown one.
template <class F>
void SentencePiece::ForEachCandidate(std::string_view text, F visit) const {
  for (size_t start = 0; start < text.size();) {
    const size_t character = LeadingSize(text.substr(start));
    bool is_known = false;
    ordinary_.ForEachPrefix(text.substr(start), [&](size_t size, int32_t id) {
      if (KindOf(id) == Kind::kUnused) return;
      visit(start, Segment{size, id});
      is_known |= size == character;
    });
    if (!is_known) visit(start, Segment{character, unknown_});
    start += character;
  }
}

// A user-defined piece must win over any other way to cut its text.
double SentencePiece::ScoreOf(int32_t id, size_t length) const {
  constexpr float kUnknownPenalty = 10;
  if (id == unknown_) return lowest_score_ - kUnknownPenalty;
  if (KindOf(id) == Kind::kUserDefined) return static_cast<float>(length) * highest_score_ - 0.1;
  return model_.scores[id];
}

// Viterbi's algorithm.
SentencePiece::Segments SentencePiece::LikeliestPieces(std::string_view text) const {
  struct Route {
    Segment last;
    float score;
  };
  std::vector<Route> ending_at(text.size() + 1);
  ForEachCandidate(text, [&](size_t start, Segment segment) {
    double score = ScoreOf(segment.id, segment.size) + ending_at[start].score;
    if (segment.id == unknown_) score = static_cast<float>(score);
    Route& best = ending_at[start + segment.size];
    if (best.last.size == 0 || score > best.score) best = {segment, static_cast<float>(score)};
  });
  Segments segments;
  for (size_t end = text.size(); end > 0; end -= segments.back().size)
    segments.push_back(ending_at[end].last);
  std::ranges::reverse(segments);
  return segments;
}

// All the ways to cut a text.
class SentencePiece::Lattice {
 public:
  Lattice(const SentencePiece& model, std::string_view text) : ending_at_(text.size() + 1) {
    std::vector<float> best(text.size() + 1, std::numeric_limits<float>::lowest());
    best[0] = 0;
    model.ForEachCandidate(text, [&](size_t start, Segment segment) {
      const auto score = static_cast<float>(
          model.ScoreOf(segment.id, CountCharacters(text.substr(start, segment.size))));
      const size_t end = start + segment.size;
      ending_at_[end].push_back({segment, score, best[start] + score});
      best[end] = std::max(best[end], best[start] + score);
    });
  }

  // An A* search from the end, whose estimate of the rest is exact.
  std::vector<Segments> SeveralBest(size_t count, const Environment& run) const {
    constexpr size_t kMostOpen = 100'000;
    constexpr size_t kMostKept = 512;
    constexpr size_t kRoutesBetweenChecks = 1 << 16;
    struct Route {
      const Arc* first;  // Null for the empty route at the end, which is route 0.
      size_t rest;       // The route that follows `first`.
      size_t start;
      float score;
    };
    struct Open {
      size_t route;
      float estimate;
      bool operator<(const Open& other) const { return estimate < other.estimate; }
    };
    std::vector<Route> routes = {{nullptr, 0, ending_at_.size() - 1, 0}};
    std::priority_queue<Open> open;
    open.push({0, 0});
    std::vector<Segments> found;
    while (!open.empty() && found.size() < count) {
      const size_t index = open.top().route;
      const Route route = routes[index];
      open.pop();
      if (route.start == kFinished) {
        Segments& segments = found.emplace_back();
        for (size_t i = route.rest; i != 0; i = routes[i].rest)
          segments.push_back(routes[i].first->segment);
        continue;
      }
      if (route.start == 0) {
        open.push({routes.size(), route.score});
        routes.push_back({nullptr, index, kFinished, route.score});
        continue;
      }
      for (const Arc& arc : ending_at_[route.start]) {
        open.push({routes.size(), arc.best + route.score});
        routes.push_back({&arc, index, route.start - arc.segment.size, arc.score + route.score});
        if (routes.size() % kRoutesBetweenChecks == 0) run.CheckAlive();
      }
      if (open.size() < kMostOpen) continue;
      std::priority_queue<Open> kept;
      for (; kept.size() < std::min(kMostKept, 10 * count); open.pop()) kept.push(open.top());
      open = std::move(kept);
    }
    return found;
  }

  // Sums forwards, and draws backwards.
  Segments Sample(float alpha, Random& random) const {
    std::vector<double> totals(ending_at_.size());
    std::vector<double> logits;
    const auto weigh = [&](size_t end) {
      logits.clear();
      for (const Arc& arc : ending_at_[end])
        logits.push_back(totals[end - arc.segment.size] + double{alpha} * arc.score);
    };
    for (size_t end = 1; end < totals.size(); ++end) {
      weigh(end);
      for (size_t i = 0; i < logits.size(); ++i)
        totals[end] = i == 0 ? logits[0] : LogAddExp(totals[end], logits[i]);
    }
    Segments segments;
    for (size_t end = totals.size() - 1; end > 0; end -= segments.back().size) {
      weigh(end);
      segments.push_back(ending_at_[end][Draw(logits, random)].segment);
    }
    std::ranges::reverse(segments);
    return segments;
  }

 private:
  static constexpr size_t kFinished = std::numeric_limits<size_t>::max();

  struct Arc {
    Segment segment;
    float score;
    float best;  // Of the routes from the start that end with it.
  };

  std::vector<std::vector<Arc>> ending_at_;
};

// Byte pair encoding: joins the neighbours that make the best piece, for as long as any do.
SentencePiece::Segments SentencePiece::MergedPairs(std::string_view text, float dropout,
                                                   Random* random) const {
  // Each is at the offset where it starts. Other offsets have no size.
  struct Part {
    size_t size = 0;
    size_t size_before = 0;
    bool is_fixed = false;
  };
  struct Pair {
    float score;
    size_t start;
    size_t size;
    bool operator<(const Pair& other) const {
      return score < other.score || (score == other.score && start > other.start);
    }
  };
  std::vector<Part> parts(text.size() + 1);
  std::priority_queue<Pair> pairs;
  std::map<int32_t, size_t> first_half;  // Of unused pieces, which are taken apart at the end.
  const auto consider_joining_at = [&](size_t at) {
    const size_t start = at - parts[at].size_before;
    if (at == 0 || at == text.size() || parts[start].is_fixed || parts[at].is_fixed) return;
    const size_t size = parts[start].size + parts[at].size;
    const int32_t id = ordinary_.Find(text.substr(start, size));
    if (id == PieceTrie::kAbsent) return;
    pairs.push({model_.scores[id], start, size});
    if (KindOf(id) == Kind::kUnused) first_half[id] = parts[start].size;
  };
  for (size_t at = 0; at < text.size(); at += parts[at].size) {
    const size_t fixed = UserDefinedSize(text.substr(at));
    parts[at].is_fixed = fixed > 0;
    parts[at].size = fixed > 0 ? fixed : LeadingSize(text.substr(at));
    parts[at + parts[at].size].size_before = parts[at].size;
    consider_joining_at(at);
  }
  while (!pairs.empty()) {
    const auto [score, start, size] = pairs.top();
    pairs.pop();
    Part& left = parts[start];
    Part& right = parts[start + left.size];
    if (left.size == 0 || right.size == 0 || left.size + right.size != size) continue;
    if (random != nullptr && std::uniform_real_distribution<float>()(*random) < dropout) continue;
    right.size = 0;
    left.size = parts[start + size].size_before = size;
    consider_joining_at(start);
    consider_joining_at(start + size);
  }
  Segments segments;
  std::vector<size_t> pending;  // Sizes, the next one last.
  for (size_t at = 0; at < text.size();) {
    if (pending.empty()) pending.push_back(parts[at].size);
    const Segment segment = {pending.back(), IdOf(text.substr(at, pending.back()))};
    if (const auto half = first_half.find(segment.id); half != first_half.end()) {
      pending.back() -= half->second;
      pending.push_back(half->second);
    } else {
      segments.push_back(segment);
      pending.pop_back();
      at += segment.size;
    }
  }
  return segments;
}

SentencePiece::Segments SentencePiece::WordsOrCharacters(std::string_view text) const {
  Segments segments;
  for (; !text.empty(); text.remove_prefix(segments.back().size)) {
    size_t size = model_.algorithm == Algorithm::kWords
                      ? std::min(text.find(kEscapedSpace, 1), text.size())
                      : UserDefinedSize(text);
    if (size == 0) size = LeadingSize(text);
    segments.push_back({size, IdOf(text.substr(0, size))});
  }
  return segments;
}

SentencePiece::Segments SentencePiece::Best(std::string_view text) const {
  if (model_.algorithm == Algorithm::kUnigram) return LikeliestPieces(text);
  if (model_.algorithm == Algorithm::kBytePairs) return MergedPairs(text, 0, nullptr);
  return WordsOrCharacters(text);
}

std::vector<SentencePiece::Segments> SentencePiece::SeveralBest(std::string_view text, int count,
                                                                const Environment& run) const {
  constexpr int kMostBest = 1024;
  // The code is TensorFlow Text's, here and below.
  if (model_.algorithm != Algorithm::kUnigram)
    throw Internal("only a unigram model can give several best results");
  if (count <= 1) return {Best(text)};
  return Lattice(*this, text).SeveralBest(std::min(count, kMostBest), run);
}

SentencePiece::Segments SentencePiece::Sample(std::string_view text, int count, float alpha,
                                              const Environment& run) const {
  constexpr int kMostSampled = 512;
  if (count > kMostSampled) throw Internal("nbest_size must be at most {}", kMostSampled);
  Random random(std::random_device{}());
  if (model_.algorithm == Algorithm::kBytePairs) return MergedPairs(text, alpha, &random);
  if (model_.algorithm != Algorithm::kUnigram)
    throw Internal("only a unigram or BPE model can sample");
  if (count < 0) return Lattice(*this, text).Sample(alpha, random);
  std::vector<Segments> best = SeveralBest(text, count, run);
  std::vector<double> logits;
  for (const Segments& segments : best) {
    double& logit = logits.emplace_back();
    for (const Segment& segment : segments) logit += alpha * ScoreOf(segment.id, segment.size);
  }
  return std::move(best[Draw(logits, random)]);
}

}  // namespace ab
