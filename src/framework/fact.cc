#include "framework/fact.h"

namespace ab {
namespace {

Contents Either(const Contents& a, const Contents& b) {
  Contents either;
  either.dtype = a.dtype == b.dtype ? a.dtype : DType::kInvalid;
  either.shape = Either(a.shape, b.shape);
  either.length = a.length == b.length ? a.length : kUnknown;
  if (a.stored && b.stored) {
    either.stored = Either(*a.stored, *b.stored);
  } else {
    either.stored = a.stored ? a.stored : b.stored;
  }
  return either;
}

}  // namespace

Fact Either(const Fact& a, const Fact& b) {
  Fact either{a.dtype, Either(a.shape, b.shape)};
  if (Identical(a.value, b.value)) either.value = a.value;
  if (a.contents && b.contents) {
    either.contents = std::make_shared<const Contents>(Either(*a.contents, *b.contents));
  }
  return either;
}

bool Identical(const Fact& a, const Fact& b) {
  const bool same_contents =
      a.contents && b.contents ? *a.contents == *b.contents : a.contents == b.contents;
  return a.dtype == b.dtype && a.shape == b.shape && same_contents && Identical(a.value, b.value);
}

std::string ToString(const Fact& fact) {
  constexpr int64_t kMostShown = 8;
  std::string text = fmt::format("{}{}", fact.dtype, fact.shape);
  if (!fact.value) return text;
  return text + (fact.value.size() <= kMostShown ? " = " + Summarize(fact.value, -1) : " const");
}

}  // namespace ab
