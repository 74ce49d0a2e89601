// TFRecord. A single string input takes the records as they are. Otherwise they are tf.Examples,
// whose features are columns.
#include <algorithm>
#include <bit>
#include <cstring>

#include "data/common/json.h"
#include "data/formats/formats.h"
#include "data/read/fitting.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

constexpr size_t kLengthSize = sizeof(uint64_t);
constexpr size_t kChecksumSize = sizeof(uint32_t);

bool EndsWithItsChecksum(std::string_view bytes) {
  const size_t size = bytes.size() - kChecksumSize;
  const uint32_t masked = std::rotr(AB_Crc32c(bytes.data(), size), 15) + 0xa282ead8;
  return std::memcmp(bytes.data() + size, &masked, kChecksumSize) == 0;
}

// The fields of a protocol buffer that has only strings and messages, with their numbers.
std::vector<std::pair<uint64_t, std::string_view>> FieldsOf(std::string_view message) {
  const auto varint = [&] {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !message.empty(); shift += 7) {
      const auto byte = static_cast<uint8_t>(std::exchange(message, message.substr(1))[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return UINT64_MAX;
  };
  std::vector<std::pair<uint64_t, std::string_view>> fields;
  while (!message.empty()) {
    const uint64_t tag = varint();
    const uint64_t size = varint();
    if (tag % 8 != 2 || size > message.size()) throw BadInput("it is no tf.Example");
    fields.emplace_back(tag / 8, std::exchange(message, message.substr(size)).substr(0, size));
  }
  return fields;
}

std::string_view FieldOf(std::string_view message, uint64_t number) {
  for (const auto& field : FieldsOf(message)) {
    if (field.first == number) return field.second;
  }
  return {};
}

// The op that parses them must be told their names and types. Numbers in names count as such.
std::vector<std::pair<std::string, TF_DataType>> FeaturesOf(std::string_view example) {
  std::vector<std::pair<std::string, TF_DataType>> features;
  for (const auto& [number, entry] : FieldsOf(FieldOf(example, 1))) {
    const auto lists = FieldsOf(FieldOf(entry, 2));
    const uint64_t kind = lists.empty() ? 2 : lists[0].first;
    features.emplace_back(FieldOf(entry, 1), kind == 1   ? TF_STRING
                                             : kind == 2 ? TF_FLOAT
                                                         : TF_INT64);
  }
  std::ranges::sort(
      features, [](const auto& a, const auto& b) { return IsNaturallyBefore(a.first, b.first); });
  return features;
}

Cell CellOf(const Tensor& values) {
  if (values.size() == 0) return {"null", true};
  std::vector<std::string> items;
  if (values.dtype() == TF_STRING) {
    items = values.strings();
    return items.size() == 1 ? Cell{items[0]} : Cell{std::string(Trimmed(Dump(items, -1))), true};
  }
  std::string text;
  for (int64_t i = 0; i < values.size(); ++i) {
    text += values.dtype() == TF_FLOAT ? fmt::format(",{}", values.values<float>()[i])
                                       : fmt::format(",{}", values.values<int64_t>()[i]);
  }
  text = values.size() == 1 ? text.substr(1) : "[" + text.substr(1) + "]";
  return {text, Json::accept(text)};
}

class TfRecords final : public RowSource {
 public:
  TfRecords(ByteStream bytes, const Specs& inputs, const SourceOptions& options)
      : RowSource(options, bytes.path() + ", record"), bytes_(std::move(bytes)), inputs_(inputs) {}

  double progress() const override { return bytes_.progress(); }
  bool is_unbatched() const override { return std::ranges::any_of(inputs_, IsUnbatched); }

 private:
  bool HasArrived() override { return !bytes_.buffered().empty() || bytes_.IsReady(); }

  std::string ReadRecord() {
    std::optional<std::string> record;
    try {
      record = ReadTfRecord(bytes_);
    } catch (const Error& error) {
      throw BadInput("{}: {}", place(), error.what());
    }
    if (!record) Refuse(BadInput("it is damaged"));
    return *std::move(record);
  }

  void UseFeatures(const std::string& first) {
    const std::optional<Shape> row = RowShapeFor(inputs_[0], 1);
    takes_records_ = inputs_.size() == 1 && inputs_[0].dtype == TF_STRING && row &&
                     !options_.columns.contains(inputs_[0].name);
    std::vector<std::string> names;
    if (!takes_records_ || !options_.keep.empty()) {
      for (const auto& [name, dtype] : FeaturesOf(first)) {
        names.push_back(name);
        types_.push_back(dtype);
      }
    }
    if (takes_records_) {
      feeds_.push_back({inputs_[0], Values(inputs_[0], options_), {}, *row});
      return UseKeptColumns(std::move(names));
    }
    // Features have no order, so an input cannot simply take all of them.
    if (inputs_.size() == 1 && NamedColumns(inputs_, names, options_)[0].empty()) {
      throw Error(TF_FAILED_PRECONDITION,
                  fmt::format("it has no feature '{0}', but {1}. Choose with --column {0}=FEATURE.",
                              inputs_[0].name, Listed(names)));
    }
    UseColumns(inputs_, std::move(names));
  }

  Tensor Feature(const Tensor& example, size_t column) const {
    Op parse(HelperContext(), "ParseSingleExample");
    const void* const keys[] = {names_[column].data()};
    const size_t lengths[] = {names_[column].size()};
    TFE_OpSetAttrStringList(parse.get(), "sparse_keys", keys, lengths, 1);
    TFE_OpSetAttrTypeList(parse.get(), "sparse_types", &types_[column], 1);
    TFE_OpSetAttrStringList(parse.get(), "dense_keys", nullptr, nullptr, 0);
    detail::Call(TFE_OpSetAttrShapeList, parse.get(), "dense_shapes", nullptr, nullptr, 0);
    return parse.Input(example).InputList({}).Attr("num_sparse", 1).RunAll(3)[1].Resolve();
  }

  void AddFeature(const Tensor& values, Feed& feed, const Feed::Column& column, Nesting& nesting) {
    if (values.size() == 0) return AddNullList(feed, column, nesting);
    const bool is_list = values.size() > 1;
    if (is_list) nesting.Open();
    for (int64_t i = 0; i < values.size(); ++i) nesting.Leaf();
    if (is_list) nesting.Close();
    if (values.dtype() == TF_STRING) {
      for (const std::string& text : values.strings()) AddCell(feed, column, text);
    } else if (values.dtype() == TF_FLOAT) {
      for (const float real : values.values<float>()) AddReal(feed, column, real);
    } else {
      for (const int64_t integer : values.values<int64_t>()) feed.values.AddInteger(integer);
    }
  }

  Step ReadRow() override {
    if (bytes_.Peek(1).empty()) return Step::kEnd;
    ++place_;
    const std::string record = ReadRecord();
    try {
      if (feeds_.empty()) UseFeatures(record);
      if (takes_records_) feeds_[0].values.AddText(record);
      if (takes_records_ && kept_.empty()) return Step::kRow;
      const Tensor example = Tensor::Scalar(record);
      for (Feed& feed : std::span(feeds_).subspan(takes_records_ ? 1 : 0)) {
        AddLists(feed, [&](const Feed::Column& column, Nesting& nesting) {
          AddFeature(Feature(example, column.index), feed, column, nesting);
        });
      }
      for (size_t i = 0; i < kept_.size(); ++i)
        sidecar_.kept[i].cells.push_back(CellOf(Feature(example, kept_[i])));
      return Step::kRow;
    } catch (const Error& error) {
      Refuse(error);
    }
  }

  ByteStream bytes_;
  Specs inputs_;
  std::vector<TF_DataType> types_;  // By column.
  bool takes_records_ = false;
};

}  // namespace

std::optional<std::string> ReadTfRecord(ByteStream& bytes) {
  const std::string header = bytes.Read(kLengthSize + kChecksumSize);
  uint64_t size = 0;
  header.copy(reinterpret_cast<char*>(&size), kLengthSize);
  const bool is_sound = IsTfRecord(header) && size < INT32_MAX;
  std::string record = is_sound ? bytes.Read(size + kChecksumSize) : "";
  if (!is_sound || record.size() < size + kChecksumSize)
    throw BadInput("it is damaged or cut short");
  if (!EndsWithItsChecksum(record)) return std::nullopt;
  record.resize(size);
  return record;
}

bool IsTfRecord(std::string_view start) {
  return start.size() >= kLengthSize + kChecksumSize &&
         EndsWithItsChecksum(start.substr(0, kLengthSize + kChecksumSize));
}

SourcePtr OpenTfRecords(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  return std::make_unique<TfRecords>(std::move(bytes), inputs, options);
}

}  // namespace anabranch::data
