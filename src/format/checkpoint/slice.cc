#include "format/checkpoint/slice.h"

#include <bit>
#include <charconv>

#include "base/limits.h"

namespace ab {
namespace {

// Removes and returns the text before the first `separator`, or all of it.
std::string_view TakeUntil(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

int64_t ParseSize(std::string_view text) {
  int64_t size = -1;
  const char* end = text.data() + text.size();
  Require(std::from_chars(text.data(), end, size).ptr == end && size >= 0, "'{}' is not a size",
          text);
  return size;
}

// The next three write values so that their bytes sort as they do.

void AppendOrdered(std::string& key, std::string_view text) {
  for (const char c : text) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
}

// The count of bytes, then the bytes, big-endian.
void AppendOrdered(std::string& key, uint8_t number) {
  key += static_cast<char>(number != 0);
  if (number != 0) key += static_cast<char>(number);
}

// Big-endian two's complement in n bytes, with the top n bits flipped to give n.
void AppendOrderedSigned(std::string& key, int64_t number) {
  const int bits = std::bit_width(static_cast<uint64_t>(number < 0 ? ~number : number));
  const int count = bits / 7 + 1;
  for (int i = 0; i < count; ++i) {
    const int flipped = std::clamp(count - 8 * i, 0, 8);
    key += static_cast<char>(number >> std::min(8 * (count - 1 - i), 63) ^ 0xff00 >> flipped);
  }
}

int64_t OffsetIn(const TensorSlice& slice, const Dims& strides, const Dims& position) {
  int64_t offset = 0;
  for (size_t i = 0; i < position.size(); ++i)
    offset += (position[i] - slice.start[i]) * strides[i];
  return offset;
}

}  // namespace

TensorSlice TensorSlice::Whole(const Shape& shape) {
  return {shape, Dims(shape.size(), 0), Dims(shape.size(), kAll)};
}

std::optional<TensorSlice> TensorSlice::Parse(std::string_view text) try {
  if (text.empty()) return std::nullopt;
  TensorSlice slice;
  std::string_view rest = text;
  while (rest.find(' ') != std::string_view::npos) {
    slice.whole.push_back(ParseSize(TakeUntil(rest, ' ')));
  }
  while (!rest.empty()) {
    std::string_view extent = TakeUntil(rest, ':');
    const bool all = extent == "-";
    slice.start.push_back(all ? 0 : ParseSize(TakeUntil(extent, ',')));
    slice.length.push_back(all ? kAll : ParseSize(extent));
  }
  slice.Check();
  return slice;
} catch (const Error& error) {
  throw error.Within(fmt::format("'{}' is not a shape and a slice, such as '10 4 0,5:-'", text));
}

void TensorSlice::Check() const {
  Require(whole.rank() <= kMaxRank && whole.num_elements() >= 0,
          "a tensor cannot have the shape {}", whole);
  Require(start.size() == whole.size(), "a slice of {} dimensions does not suit the shape {}",
          start.size(), whole);
  for (int i = 0; i < whole.rank(); ++i) {
    Require(length[i] == kAll ? start[i] == 0
                              : start[i] >= 0 && length[i] >= 0 && length[i] <= whole[i] - start[i],
            "{} elements from {} on do not fit dimension {} of {}", length[i], start[i], i, whole);
  }
}

Shape TensorSlice::shape() const {
  Shape shape = whole;
  for (int i = 0; i < shape.rank(); ++i) {
    if (length[i] != kAll) shape[i] = length[i];
  }
  return shape;
}

std::string ToString(const TensorSlice& slice) {
  std::string text;
  for (const int64_t dim : slice.whole) text += fmt::format("{} ", dim);
  for (size_t i = 0; i < slice.start.size(); ++i) {
    if (i > 0) text += ':';
    text += slice.length[i] == TensorSlice::kAll
                ? "-"
                : fmt::format("{},{}", slice.start[i], slice.length[i]);
  }
  return text;
}

TensorSlice Intersect(const TensorSlice& a, const TensorSlice& b) {
  const Shape a_shape = a.shape();
  const Shape b_shape = b.shape();
  TensorSlice common = a;
  for (int i = 0; i < a.whole.rank(); ++i) {
    common.start[i] = std::max(a.start[i], b.start[i]);
    const int64_t end = std::min(a.start[i] + a_shape[i], b.start[i] + b_shape[i]);
    common.length[i] = std::max<int64_t>(end - common.start[i], 0);
  }
  return common;
}

void CopyIntersection(const Tensor& from, const TensorSlice& from_slice, Tensor& to,
                      const TensorSlice& to_slice) {
  const TensorSlice common = Intersect(from_slice, to_slice);
  const Shape shape = common.shape();
  if (shape.num_elements() == 0) return;
  // Dimensions from `outer` on make one run in both tensors.
  int outer = std::max(shape.rank() - 1, 0);
  while (outer > 0 && shape[outer] == from.dim(outer) && shape[outer] == to.dim(outer)) --outer;
  const int64_t run = shape.num_elements(outer, shape.rank());
  const Dims from_strides = from.shape().Strides();
  const Dims to_strides = to.shape().Strides();
  Dims position = common.start;
  for (int64_t left = shape.num_elements(0, outer); left > 0; --left) {
    CopyElements(from, OffsetIn(from_slice, from_strides, position), to,
                 OffsetIn(to_slice, to_strides, position), run);
    for (int i = outer - 1; i >= 0 && ++position[i] == common.start[i] + shape[i]; --i) {
      position[i] = common.start[i];
    }
  }
}

std::string SliceKey(std::string_view name, const TensorSlice& slice) {
  std::string key(1, '\0');  // No tensor's name starts so.
  AppendOrdered(key, name);
  AppendOrdered(key, static_cast<uint8_t>(slice.whole.rank()));
  for (int i = 0; i < slice.whole.rank(); ++i) {
    AppendOrderedSigned(key, slice.start[i]);
    AppendOrderedSigned(key, slice.length[i]);
  }
  return key;
}

}  // namespace ab
