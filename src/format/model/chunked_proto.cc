// The last record is a ChunkMetadata:
//
//   ChunkMetadata   1 version {2 join_version}, 2 chunks {1 type, 3 offset}, 3 ChunkedMessage
//   ChunkedMessage  1 chunk_index, 2 chunked_fields {1 FieldIndex..., 3 ChunkedMessage}
//   FieldIndex      one of 1 field, 2 map_key {1 string, or 2 to 6 a number}, 3 index
#include "format/model/chunked_proto.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "format/bytes/wire.h"

namespace ab {
namespace {

constexpr int kMostNestedParts = 100;
constexpr int kMapKeyField = 1;
constexpr int kMapValueField = 2;

std::optional<uint64_t> FindVarint(std::string_view message, int number) {
  std::optional<uint64_t> found;
  for (const Field& field : Fields(message)) {
    if (field.IsVarint(number)) found = field.varint;
  }
  return found;
}

// A map's key as text. One that is absent is zero or empty, and those read alike.
std::string KeyText(const Field& key) {
  if (key.type != Field::Type::kVarint) return std::string(key.bytes);
  return key.varint == 0 ? "" : std::to_string(key.varint);
}

// A way from a message to one of the values of one of its fields.
struct Hop {
  int field = 0;
  std::optional<uint64_t> index{};
  std::optional<std::string> key{};
  std::string key_field{};  // As a map's entry holds it.

  auto operator<=>(const Hop&) const = default;
};

// A value that is being put together. Its bytes are not copied, and are split into fields only if a
// part belongs somewhere inside.
class PartialValue {
 public:
  // Protobuf merges messages that follow each other, and TensorFlow joins the pieces of a string.
  void Append(std::string_view bytes) { pieces_.push_back(bytes); }

  PartialValue& Inside(const Hop& hop) {
    Split();
    Values& values = fields_[hop.field];
    if (hop.key) return EntryOf(values, hop).Inside({kMapValueField});
    if (hop.index) {
      Require(*hop.index <= values.all.size(), "a part is item {} of a list of {}", *hop.index,
              values.all.size());
      if (*hop.index == values.all.size()) values.Add();
      return *values.all[*hop.index];
    }
    if (values.all.empty()) values.Add();
    for (const auto& later : std::span(values.all).subspan(1)) {
      Require(later->fields_.empty(), "field {} is used both as a list and as one value",
              hop.field);
      for (const std::string_view piece : later->pieces_) values.all[0]->Append(piece);
    }
    values.all.resize(1);
    values.by_key.clear();
    values.keyed = 0;
    return *values.all[0];
  }

  // It must come before Write.
  size_t Measure() {
    size_ = 0;
    for (const std::string_view piece : numbers_) size_ += piece.size();
    for (const std::string_view piece : pieces_) size_ += piece.size();
    for (const auto& [number, values] : fields_) {
      for (const auto& value : values.all) {
        const size_t size = value->Measure();
        size_ += Prefix(number, size).size() + size;
      }
    }
    return size_;
  }

  void Write(std::string& out) const {
    for (const std::string_view piece : numbers_) out += piece;
    for (const auto& [number, values] : fields_) {
      for (const auto& value : values.all) {
        out += Prefix(number, value->size_);
        value->Write(out);
      }
    }
    for (const std::string_view piece : pieces_) out += piece;
  }

 private:
  struct Values {
    PartialValue& Add() { return *all.emplace_back(std::make_unique<PartialValue>()); }

    std::vector<std::unique_ptr<PartialValue>> all;
    std::map<std::string, PartialValue*> by_key;  // Of the first `keyed`, if they are a map's.
    size_t keyed = 0;
  };

  static std::string Prefix(int number, size_t size) {
    std::string prefix;
    AppendVarint(prefix,
                 static_cast<uint64_t>(number) << 3 | static_cast<int>(Field::Type::kBytes));
    AppendVarint(prefix, size);
    return prefix;
  }

  static PartialValue& EntryOf(Values& values, const Hop& hop) {
    for (; values.keyed < values.all.size(); ++values.keyed) {
      PartialValue& entry = *values.all[values.keyed];
      std::string key;
      for (const std::string_view piece : entry.pieces_) {
        for (const Field& field : Fields(piece)) {
          if (field.number == kMapKeyField) key = KeyText(field);
        }
      }
      values.by_key[key] = &entry;
    }
    PartialValue*& entry = values.by_key[hop.key.value_or("")];
    if (entry != nullptr) return *entry;
    entry = &values.Add();
    ++values.keyed;
    entry->own_key_ = hop.key_field;
    entry->Append(entry->own_key_);
    return *entry;
  }

  void Split() {
    for (const std::string_view piece : std::exchange(pieces_, {})) {
      for (const Field& field : Fields(piece)) {
        if (field.type == Field::Type::kBytes) {
          fields_[field.number].Add().Append(field.bytes);
        } else {
          numbers_.push_back(field.whole);
        }
      }
    }
  }

  std::vector<std::string_view> numbers_;  // Whole fields that nothing can be inside of.
  std::map<int, Values> fields_;
  std::vector<std::string_view> pieces_;  // What comes after those.
  std::string own_key_;
  size_t size_ = 0;
};

struct ChunkedPart {
  std::vector<Hop> path;
  uint64_t chunk = 0;
  std::string_view message;
};

ChunkedPart ParseChunkedPart(std::string_view bytes) {
  constexpr uint64_t kGreatestFieldNumber = (1 << 29) - 1;
  ChunkedPart part{{}, 0, FindField(bytes, 3)};
  part.chunk = FindVarint(part.message, 1).value_or(0);
  for (const Field& tag : Fields(bytes)) {
    if (!tag.IsBytes(1)) continue;
    if (const std::optional<uint64_t> number = FindVarint(tag.bytes, 1)) {
      Require(*number > 0 && *number <= kGreatestFieldNumber, "there is no field {}", *number);
      part.path.push_back({static_cast<int>(*number)});
      continue;
    }
    Require(!part.path.empty() && !part.path.back().index && !part.path.back().key,
            "an index or a key follows no field");
    Hop& hop = part.path.back();
    hop.index = FindVarint(tag.bytes, 3);
    for (const Field& key : Fields(hop.index ? "" : FindField(tag.bytes, 2))) {
      hop.key = KeyText(key);
      hop.key_field.clear();
      if (key.type == Field::Type::kVarint) {
        AppendVarintField(hop.key_field, kMapKeyField, key.varint);
      } else {
        AppendField(hop.key_field, kMapKeyField, key.bytes);
      }
    }
  }
  return part;
}

class ChunkJoiner {
 public:
  ChunkJoiner(std::span<const RiegeliRecords::Record> records, std::string_view metadata) {
    for (const Field& info : Fields(metadata)) {
      if (!info.IsBytes(2)) continue;
      const uint64_t offset = FindVarint(info.bytes, 3).value_or(0);
      const auto found =
          std::ranges::lower_bound(records, offset, {}, &RiegeliRecords::Record::position);
      Require(found != records.end() && found->position == offset, "there is no record at {}",
              offset);
      Require(chunks_.empty() || found->position > last_position_, "its parts are out of order");
      last_position_ = found->position;
      chunks_.emplace_back(found->bytes);
    }
  }

  // Outer parts go in first, and a list's items in order, so that each finds its place.
  void Fill(PartialValue& value, std::string_view message, size_t depth) {
    if (const std::optional<uint64_t> chunk = FindVarint(message, 1)) value.Append(Take(*chunk));
    std::vector<ChunkedPart> parts;
    for (const Field& field : Fields(message)) {
      if (field.IsBytes(2)) parts.push_back(ParseChunkedPart(field.bytes));
    }
    std::ranges::sort(parts, {}, [](const ChunkedPart& p) { return std::tie(p.path, p.chunk); });
    for (const ChunkedPart& part : parts) {
      const size_t inner_depth = depth + std::max<size_t>(part.path.size(), 1);
      Require(inner_depth <= kMostNestedParts, "its parts lie more than {} deep", kMostNestedParts);
      PartialValue* inner = &value;
      for (const Hop& hop : part.path) inner = &inner->Inside(hop);
      Fill(*inner, part.message, inner_depth);
    }
  }

 private:
  // Only once, so the message is no larger than its parts.
  std::string_view Take(uint64_t index) {
    const std::optional<std::string_view> chunk =
        index < chunks_.size() ? std::exchange(chunks_[index], std::nullopt) : std::nullopt;
    if (!chunk) throw InvalidArgument("part {} is missing, or is used twice", index);
    return *chunk;
  }

  std::vector<std::optional<std::string_view>> chunks_;
  uint64_t last_position_ = 0;
};

}  // namespace

std::string JoinChunkedProto(std::span<const RiegeliRecords::Record> records) {
  Require(!records.empty(), "it holds no record");
  const std::string_view metadata = records.back().bytes;
  if (const uint64_t version = FindVarint(FindField(metadata, 1), 2).value_or(0); version > 0) {
    throw Unimplemented(
        "the model's parts are joined in the way of version {}, and only 0 is known", version);
  }
  PartialValue whole;
  ChunkJoiner(records.first(records.size() - 1), metadata).Fill(whole, FindField(metadata, 3), 0);
  std::string bytes;
  bytes.reserve(whole.Measure());
  whole.Write(bytes);
  return bytes;
}

}  // namespace ab
