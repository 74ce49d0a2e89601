#include "format/mlir/tables.h"

#include <bit>
#include <limits>

#include "base/limits.h"

namespace ab::mlir {
namespace {

struct ElementType {
  uint64_t code;
  DType dtype;
  std::string_view name{};  // Of a type that we lack, or a small float.
  int small_bits = 0;
};

constexpr DType kLacking = DType::kInvalid;
constexpr ElementType kElementTypes[] = {{0, DType::kBool},
                                         {2, DType::kBFloat16},
                                         {3, DType::kHalf},
                                         {4, DType::kFloat},
                                         {5, DType::kDouble},
                                         {9, DType::kInt64},
                                         {11, DType::kInt8},
                                         {12, DType::kInt16},
                                         {13, DType::kInt32},
                                         {14, DType::kInt64},
                                         {16, DType::kUInt8},
                                         {17, DType::kUInt16},
                                         {18, DType::kUInt32},
                                         {19, DType::kUInt64},
                                         {6, DType::kFloat, "f8E4M3FN", 8},
                                         {7, DType::kFloat, "f8E5M2", 8},
                                         {10, DType::kInt8, "", 4},
                                         {15, DType::kUInt8, "", 4},
                                         {25, kLacking, "of unknown rank"},
                                         {27, DType::kFloat, "f8E4M3FNUZ", 8},
                                         {28, DType::kFloat, "f8E5M2FNUZ", 8},
                                         {29, DType::kFloat, "f8E4M3B11FNUZ", 8},
                                         {31, DType::kInt8, "", 2},
                                         {32, DType::kUInt8, "", 2},
                                         {34, kLacking, "tf32"},
                                         {35, DType::kFloat, "f8E4M3", 8},
                                         {36, DType::kFloat, "f8E3M4", 8},
                                         {37, DType::kFloat, "f4E2M1FN", 4},
                                         {38, DType::kFloat, "f6E2M3FN", 6},
                                         {39, DType::kFloat, "f6E3M2FN", 6},
                                         {40, DType::kFloat, "f8E8M0FNU", 8},
                                         {41, kLacking, "memref"}};

double DoubleOf(Cursor& in) { return std::bit_cast<double>(in.Signed()); }

}  // namespace

// The lengths come last first, and count a zero after each string.
Tables::Tables(Module& module, std::string_view strings) : module_(module) {
  Cursor in(strings);
  strings_.resize(in.Count());
  for (auto string = strings_.rbegin(); string != strings_.rend(); ++string) {
    const uint64_t size = in.Unsigned();
    Require(size > 0 && size <= strings.size(), "a string has {} bytes", size);
    *string = strings.substr(strings.size() - size, size - 1);
    strings.remove_suffix(size);
  }
}

void Tables::Index(std::span<const std::string_view> dialects, std::string_view sizes,
                   std::string_view encodings) {
  Cursor in(sizes);
  Cursor all(encodings);
  const size_t attributes = in.Count();
  const size_t types = in.Count();
  while (attributes_.size() + types_.size() < attributes + types) {
    const std::string_view name = At(dialects, in.Unsigned(), "dialect");
    for (size_t count = in.Count(); count > 0; --count) {
      const auto [size, is_binary] = in.WithFlag();
      const Dialect dialect = !is_binary          ? Dialect::kOther
                              : name == "vhlo"    ? Dialect::kVhlo
                              : name == "builtin" ? Dialect::kBuiltin
                                                  : Dialect::kOther;
      if (attributes_.size() < attributes) {
        attributes_.push_back({dialect, all.Take(size)});
      } else {
        types_.push_back({dialect, all.Take(size)});
      }
    }
  }
}

template <class T, class F>
const T* Tables::Decoded(Entry<T>& entry, std::deque<T>& all, const F& decode) {
  if (entry.decoded != nullptr) return entry.decoded;
  Require(++depth_ <= kMaxFunctionDepth, "types or attributes are nested more than {} deep",
          kMaxFunctionDepth);
  T decoded = decode(Cursor(entry.encoding));
  --depth_;
  return entry.decoded = &all.emplace_back(std::move(decoded));
}

const Type* Tables::TypeAt(uint64_t index) {
  Entry<Type>& entry = At(types_, index, "type");
  return Decoded(entry, module_.types, [&](Cursor in) {
    return entry.dialect == Dialect::kVhlo ? DecodeType(in)
                                           : Type{.lacking = "from another dialect"};
  });
}

const Attribute* Tables::AttributeAt(uint64_t index) {
  Entry<Attribute>& entry = At(attributes_, index, "attribute");
  return Decoded(entry, module_.attributes, [&](Cursor in) {
    if (entry.dialect == Dialect::kOther) return Attribute();
    return entry.dialect == Dialect::kVhlo ? DecodeVhlo(in) : DecodeBuiltin(in);
  });
}

Type Tables::DecodeType(Cursor in) {
  enum : uint8_t {
    kComplex = 1,
    kTensor = 20,
    kEncodedTensor,
    kToken,
    kTuple,
    kQuantized,
    kQuantizedByAxis = 30
  };
  const uint64_t code = in.Unsigned();
  for (const ElementType& element : kElementTypes) {
    if (element.code != code) continue;
    Type type{
        .kind = Type::Kind::kElement, .dtype = element.dtype, .small_bits = element.small_bits};
    (element.small_bits > 0 ? type.small_float : type.lacking) = element.name;
    return type;
  }
  switch (code) {
    case kComplex: {
      const DType part = TypeAt(in.Unsigned())->dtype;
      Require(part == DType::kFloat || part == DType::kDouble, "a complex type has parts of {}",
              part);
      return {Type::Kind::kElement, part == DType::kFloat ? DType::kComplex64 : DType::kComplex128};
    }
    case kEncodedTensor:  // The bounds of its unknown sizes.
      in.Unsigned();
      return DecodeTensorType(in);
    case kTensor:
      return DecodeTensorType(in);
    case kToken:
      return {Type::Kind::kToken};
    case kTuple: {
      Type tuple{Type::Kind::kTuple};
      for (size_t count = in.Count(); count > 0; --count)
        tuple.parts.push_back(TypeAt(in.Unsigned()));
      return tuple;
    }
    case kQuantized:
    case kQuantizedByAxis:
      return DecodeQuantizedType(in, code == kQuantizedByAxis);
    default:
      return {.lacking = module_.names.emplace_back(fmt::format("number {}", code))};
  }
}

Type Tables::DecodeTensorType(Cursor in) {
  const size_t rank = in.Count();
  Require(rank <= kMaxRank, "a tensor has the rank {}", rank);
  Shape shape;
  for (size_t i = 0; i < rank; ++i) {
    const int64_t size = in.Signed();
    Require(size >= 0 || size == std::numeric_limits<int64_t>::min(), "a tensor has the size {}",
            size);
    shape.push_back(std::max(size, kUnknown));
  }
  Type type = *TypeAt(in.Unsigned());
  Require(type.kind == Type::Kind::kElement || !type.lacking.empty(),
          "a tensor's elements are no numbers");
  type.kind = Type::Kind::kTensor;
  type.shape = std::move(shape);
  return type;
}

Type Tables::DecodeQuantizedType(Cursor in, bool has_axis) {
  const bool is_signed = (in.Unsigned() & 1) != 0;
  const Type& stored = *TypeAt(in.Unsigned());
  Quantization q{TypeAt(in.Unsigned())->dtype};
  if (!stored.lacking.empty()) return {Type::Kind::kElement, kLacking, stored.lacking};
  Require(kInteger.contains(stored.dtype) && kFloating.contains(q.expressed),
          "{} cannot stand for {}", stored.dtype, q.expressed);
  if (has_axis) {
    q.axis = static_cast<int64_t>(in.Unsigned());
  } else {
    q.scales = {DoubleOf(in)};
    q.zeros = {in.Signed()};
  }
  q.least = in.Signed();
  q.greatest = in.Signed();
  if (has_axis) {
    for (size_t count = in.Count(); count > 0; --count) q.scales.push_back(DoubleOf(in));
    for (size_t count = in.Count(); count > 0; --count) q.zeros.push_back(in.Signed());
  }
  constexpr DType kWithoutSign[] = {DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64};
  const DType dtype =
      is_signed ? stored.dtype : kWithoutSign[std::countr_zero(SizeOf(stored.dtype))];
  return {
      Type::Kind::kElement, dtype, {}, {}, &module_.quantizations.emplace_back(std::move(q)), {},
      stored.small_bits};
}

Attribute Tables::DecodeList(Cursor in, Attribute::Kind kind) {
  Attribute list{kind};
  for (size_t count = in.Count() * (kind == Attribute::Kind::kDictionary ? 2 : 1); count > 0;
       --count)
    list.items.push_back(AttributeAt(in.Unsigned()));
  return list;
}

Attribute Tables::DecodeBuiltin(Cursor in) {
  enum : uint8_t { kDictionary = 1, kString = 2, kNamedLocation = 14 };
  switch (in.Unsigned()) {
    case kDictionary:
      return DecodeList(in, Attribute::Kind::kDictionary);
    case kString:
      return {.kind = Attribute::Kind::kString, .bytes = String(in.Unsigned())};
    case kNamedLocation:
      return {.kind = Attribute::Kind::kName, .bytes = AttributeAt(in.Unsigned())->bytes};
    default:
      return {};
  }
}

Attribute Tables::DecodeNumber(Cursor in, bool is_float) {
  const Type& type = *TypeAt(in.Unsigned());
  const DType dtype = type.dtype;
  if (dtype == kLacking || type.small_bits > 0) return {};
  const int64_t bits = SizeOf(dtype) == 1 ? in.U8() : in.Signed();
  if (!is_float) {
    const int unused = kSigned.contains(dtype) ? 64 - 8 * static_cast<int>(SizeOf(dtype)) : 0;
    return {Attribute::Kind::kInteger,
            static_cast<int64_t>(static_cast<uint64_t>(bits) << unused) >> unused};
  }
  if (dtype == DType::kDouble) return {Attribute::Kind::kFloat, 0, std::bit_cast<double>(bits)};
  if (dtype != DType::kFloat) return {};
  return {Attribute::Kind::kFloat, 0, std::bit_cast<float>(static_cast<uint32_t>(bits))};
}

Attribute Tables::DecodeVhlo(Cursor in) {
  enum : uint8_t {
    kArray = 1,
    kBoolean,
    kDirection,
    kComparison,
    kApiVersion,
    kDictionary,
    kFftType,
    kFloat,
    kInteger,
    kPrecision = 11,
    kRngAlgorithm,
    kDistribution,
    kString,
    kTensor,
    kTranspose
  };
  switch (const uint64_t code = in.Unsigned()) {
    case kArray:
      return DecodeList(in, Attribute::Kind::kArray);
    case kDictionary:
      return DecodeList(in, Attribute::Kind::kDictionary);
    case kBoolean:
    case kDirection:
    case kComparison:
    case kApiVersion:
    case kFftType:
    case kPrecision:
    case kRngAlgorithm:
    case kDistribution:
    case kTranspose:
      return {Attribute::Kind::kInteger, static_cast<int64_t>(in.Unsigned())};
    case kFloat:
    case kInteger:
      return DecodeNumber(in, code == kFloat);
    case kString:
      return {.kind = Attribute::Kind::kString, .bytes = String(in.Unsigned())};
    case kTensor: {
      const Type* type = TypeAt(in.Unsigned());
      return {.kind = Attribute::Kind::kTensor, .bytes = in.Blob(), .type = type};
    }
    default:
      return {};
  }
}

}  // namespace ab::mlir
