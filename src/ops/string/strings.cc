#include "ops/string/strings.h"

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstdlib>

#include "base/os/process.h"
#include "base/threads.h"

namespace ab {
namespace {

double CyclesPerString(const Tensor& strings, double cycles_per_byte) {
  constexpr double kOverhead = 30;
  size_t bytes = 0;
  for (const String& text : strings.values<String>()) bytes += text.size();
  return kOverhead + cycles_per_byte * static_cast<double>(bytes) /
                         static_cast<double>(std::max<int64_t>(strings.size(), 1));
}

// For what from_chars refuses: hexadecimal, and numbers that round to zero or infinity.
template <class T>
bool ParseUnusualFloat(std::string_view text, T& value) {
  const std::string terminated(text);
  char* end = nullptr;
  if constexpr (std::is_same_v<T, float>) {
    value = os::ParseFloat(terminated.c_str(), &end);
  } else {
    value = os::ParseDouble(terminated.c_str(), &end);
  }
  return !text.empty() && end == terminated.c_str() + terminated.size();
}

}  // namespace

std::string_view StripAsciiSpace(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kAsciiSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kAsciiSpace) + 1);
}

std::string Quoted(std::string_view text) {
  constexpr size_t kMostShown = 80;
  std::string quoted = "'";
  for (const char c : text.substr(0, kMostShown)) {
    const auto byte = static_cast<uint8_t>(c);
    quoted += byte >= ' ' && byte < 0x7f ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return quoted + (text.size() > kMostShown ? "...'" : "'");
}

void ForEachString(const Tensor& strings, double cycles_per_byte,
                   FunctionRef<void(int64_t, std::string_view)> visit) {
  ParallelFor(strings.size(), CyclesPerString(strings, cycles_per_byte),
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) visit(i, strings.data<String>()[i]);
              });
}

void MapStrings(const Call& call, double cycles_per_byte,
                FunctionRef<void(std::string_view, std::string&)> map) {
  const Tensor& strings = call.input(0);
  ParallelFor(strings.size(), CyclesPerString(strings, cycles_per_byte),
              [&](int64_t begin, int64_t end) {
                std::string out;
                for (int64_t i = begin; i < end; ++i) {
                  out.clear();
                  map(strings.data<String>()[i], out);
                  call.output(0).data<String>()[i].Assign(out);
                }
              });
}

void CheckRowSplits(const Dims& splits, int64_t count) {
  Require(splits.front() == 0 && splits.back() == count,
          "the splits must go from 0 to {}, not from {} to {}", count, splits.front(),
          splits.back());
  Require(std::ranges::is_sorted(splits), "the splits must not decrease");
}

template <class T>
T ParseNumber(std::string_view text) {
  const std::string_view stripped = StripAsciiSpace(text);
  std::string_view digits = stripped;
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);
  T value{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error == std::errc() && stop == end) return value;
  if constexpr (std::is_floating_point_v<T>) {
    if (ParseUnusualFloat(stripped, value)) return value;
  }
  throw InvalidArgument("{} is not a valid {}", Quoted(text), kDTypeOf<T>);
}

template float ParseNumber(std::string_view);
template double ParseNumber(std::string_view);
template int32_t ParseNumber(std::string_view);
template int64_t ParseNumber(std::string_view);
template uint32_t ParseNumber(std::string_view);
template uint64_t ParseNumber(std::string_view);

}  // namespace ab
