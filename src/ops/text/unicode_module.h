// What the module `unicode` gives. It is in modules/, as ICU is large.
//
// A token must not change with the ICU that a machine has, so characters that are newer than
// TensorFlow's tables count as unassigned.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ab {

struct UnicodeModule {
  // The major versions of Unicode that TensorFlow 2.19 and its Text know.
  static constexpr int kTensorFlowVersion = 13;
  static constexpr int kTextVersion = 12;

  enum class Form : uint8_t { kNfc, kNfd, kNfkc, kNfkd, kNfkcCaseFold };

  // Where a run of bytes starts, before and after normalization.
  struct Run {
    int64_t source;
    int64_t target;
    bool is_changed;
  };

  enum Trait : uint8_t {
    kSpace = 1 << 0,
    kPunctuation = 1 << 1,
    kDash = 1 << 2,
    kEndsSentence = 1 << 3,
    kOpens = 1 << 4,
    kCloses = 1 << 5,
    kQuotes = 1 << 6,
  };

  // Appends to `out`. Unless `runs` is null it gets those that cover the text, and one at its end.
  // Malformed bytes are kept.
  void (*normalize)(Form form, std::string_view text, std::string& out, std::vector<Run>* runs);
  // ICU's code for it, or -1 if the point is out of range.
  int32_t (*script)(int32_t point, int version);
  // A mask of Trait. Any number will do.
  unsigned (*traits)(int32_t point);
};

// Throws FAILED_PRECONDITION if it is absent.
const UnicodeModule& Unicode();

// The module's `traits`, but quicker for ASCII.
bool HasTrait(int32_t point, unsigned any_of);

}  // namespace ab
