//   file    "\x93NUMPY", u8 major, u8 minor, the header's size (u16 in version 1, then u32), the
//           header, the elements
//   header  a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }
#include "format/media/npy.h"

#include <array>
#include <charconv>
#include <cstring>

#include "base/file.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "format/bytes/damage.h"
#include "format/bytes/raw_elements.h"
#include "format/bytes/utf8.h"
#include "format/bytes/wire.h"

namespace ab {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 14> kNumberTypes = {{
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
    {"f2", DType::kHalf},
    {"f4", DType::kFloat},
    {"f8", DType::kDouble},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
}};

struct Header {
  std::string_view type;  // Such as "f4" or "U12".
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

void Skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

int64_t TakeSize(std::string_view& text) {
  int64_t size = -1;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), size).ptr -
                     text.data());
  Require(size >= 0, "its header has a size that is not a number");
  return size;
}

// The header from this key's value on.
std::string_view ValueOf(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  Require(at != std::string_view::npos, "its header has no '{}'", key);
  header.remove_prefix(at + key.size());
  Skip(header, "'\": ");
  return header;
}

Header ParseHeader(std::string_view text) {
  Header header;
  header.type = ValueOf(text, "descr");
  if (header.type.starts_with('[')) throw Unimplemented("structured arrays are not supported");
  header.type = header.type.substr(0, header.type.find_first_of("'\""));
  header.big_endian = header.type.starts_with('>');
  Skip(header.type, "<>|=");
  header.fortran_order = ValueOf(text, "fortran_order").starts_with("True");
  std::string_view dims = ValueOf(text, "shape");
  Require(dims.starts_with('('), "its shape is not a tuple");
  // Python 2 wrote an L after each size.
  for (Skip(dims, "( "); !dims.starts_with(')'); Skip(dims, "L, ")) {
    Require(header.shape.rank() < kMaxRank, "it has more than {} dimensions", kMaxRank);
    header.shape.push_back(TakeSize(dims));
  }
  return header;
}

Tensor DecodeNumbers(std::string_view bytes, const Header& header) {
  const auto* found =
      std::ranges::find_if(kNumberTypes, [&](const auto& row) { return row.first == header.type; });
  if (found == kNumberTypes.end()) {
    throw Unimplemented("NumPy's type '{}' is not supported", header.type);
  }
  bytes = TakeBytes(bytes, CheckedMultiply(header.shape.num_elements(), SizeOf(found->second)));
  Tensor tensor(found->second, header.shape);
  bytes.copy(reinterpret_cast<char*>(tensor.bytes()), bytes.size());
  if (header.big_endian) SwapBytes(tensor);
  NormalizeBools(tensor);
  return tensor;
}

std::string Utf32ToUtf8(std::string_view bytes, bool big_endian) {
  std::string text;
  while (!bytes.empty()) {
    auto point = TakeFixed<uint32_t>(bytes);
    if (big_endian) point = __builtin_bswap32(point);
    Require(IsScalarValue(point), "U+{:X} is not a character", point);
    AppendUtf8(text, static_cast<int32_t>(point));
  }
  return text;
}

// Each string fills the same width, padded with NULs.
Tensor DecodeStrings(std::string_view bytes, const Header& header) {
  const bool is_unicode = header.type.starts_with('U');
  std::string_view digits = header.type.substr(1);
  const int64_t width = CheckedMultiply(TakeSize(digits), is_unicode ? 4 : 1);
  Require(width > 0 || header.shape.num_elements() == 0, "its strings have no width");
  bytes = TakeBytes(bytes, CheckedMultiply(header.shape.num_elements(), width));
  Tensor tensor(DType::kString, header.shape);
  for (String& element : tensor.values<String>()) {
    const std::string_view field = TakeBytes(bytes, width);
    std::string text = is_unicode ? Utf32ToUtf8(field, header.big_endian) : std::string(field);
    text.resize(text.find_last_not_of('\0') + 1);
    element.Assign(text);
  }
  return tensor;
}

// `stored` has the right shape, but its first index varies fastest.
Tensor FromFortranOrder(const Tensor& stored) {
  Tensor tensor(stored.dtype(), stored.shape());
  const Dims strides = tensor.shape().Strides();
  Dims position(tensor.rank());
  int64_t to = 0;
  for (int64_t from = 0; from < tensor.size(); ++from) {
    CopyElements(stored, from, tensor, to, 1);
    for (int i = 0; i < tensor.rank(); ++i) {
      to += strides[i];
      if (++position[i] < tensor.dim(i)) break;
      to -= std::exchange(position[i], 0) * strides[i];
    }
  }
  return tensor;
}

Tensor Decode(std::string_view bytes) {
  const auto major = TakeFixed<uint8_t>(bytes);
  TakeFixed<uint8_t>(bytes);
  if (major < 1 || major > 3) throw Unimplemented("version {} of .npy is not supported", major);
  const size_t header_size = major == 1 ? TakeFixed<uint16_t>(bytes) : TakeFixed<uint32_t>(bytes);
  const Header header = ParseHeader(TakeBytes(bytes, header_size));
  if (header.type.starts_with('O')) {
    throw Unimplemented(
        "it holds pickled Python objects. For strings, save array.astype(bytes) or "
        "array.astype(str).");
  }
  const bool is_text = header.type.starts_with('S') || header.type.starts_with('U');
  Tensor tensor = is_text ? DecodeStrings(bytes, header) : DecodeNumbers(bytes, header);
  return header.fortran_order ? FromFortranOrder(tensor) : tensor;
}

std::string EncodeHeader(std::string_view type, const Shape& shape) {
  constexpr size_t kPreambleBytes = kNpyMagic.size() + 4;
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   type, Join(shape), shape.rank() == 1 ? "," : "");
  // The elements start at a multiple of 64 bytes.
  header.resize(RoundUp(kPreambleBytes + header.size() + 1, 64) - kPreambleBytes, ' ');
  header.back() = '\n';
  std::string bytes(kNpyMagic);
  bytes += {'\1', '\0'};
  AppendFixed(bytes, static_cast<uint16_t>(header.size()));
  return bytes + header;
}

void AppendStrings(const Tensor& tensor, AtomicFile& file) {
  size_t width = 1;
  for (const String& text : tensor.values<String>()) width = std::max(width, text.size());
  file.Append(EncodeHeader(fmt::format("S{}", width), tensor.shape()));
  const std::string padding(width, '\0');
  for (const String& text : tensor.values<String>()) {
    file.Append(text);
    file.Append(std::string_view(padding).substr(text.size()));
  }
}

Tensor Widened(const Tensor& tensor) {
  Tensor floats(DType::kFloat, tensor.shape());
  std::ranges::transform(tensor.values<BFloat16>(), floats.data<float>(),
                         [](BFloat16 value) { return static_cast<float>(value); });
  return floats;
}

void AppendNumbers(const Tensor& tensor, AtomicFile& file) {
  const auto* found = std::ranges::find_if(
      kNumberTypes, [&](const auto& row) { return row.second == tensor.dtype(); });
  if (found == kNumberTypes.end()) {
    throw Unimplemented("NumPy has no type for {} tensors", tensor.dtype());
  }
  file.Append(EncodeHeader(found->first, tensor.shape()));
  file.Append({reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()});
}

}  // namespace

Tensor ReadNpy(const std::string& path) { return ParseNpy(ReadFile(Path::OfHost(path)), path); }

Tensor ParseNpy(std::string_view bytes, const std::string& path) {
  RefuseGitLfsPointer(path, bytes);
  if (!bytes.starts_with(kNpyMagic)) {
    throw DataLoss("'{}' is not a .npy file. {}", path,
                   bytes.starts_with("PK") ? "If it is a .npz archive, unzip it."
                                           : "Write it with numpy.save.");
  }
  try {
    return Decoding(path, [&] { return Decode(bytes.substr(kNpyMagic.size())); });
  } catch (const Error& error) {
    if (error.code() != Code::kUnimplemented) throw;
    throw error.Within(fmt::format("cannot read '{}'", path));
  }
}

void WriteNpy(const std::string& path, const Tensor& tensor) {
  AtomicFile file(Path::OfHost(path));
  if (tensor.dtype() == DType::kString) {
    AppendStrings(tensor, file);
  } else {
    AppendNumbers(tensor.dtype() == DType::kBFloat16 ? Widened(tensor) : tensor, file);
  }
  file.Commit();
}

}  // namespace ab
