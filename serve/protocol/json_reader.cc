#include "serve/protocol/json_reader.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "serve/models/report.h"
#include "serve/protocol/tensor_proto.h"

namespace anabranch::serve {
namespace {

using JsonValue = simdjson::ondemand::value;

// A whole number, word or string, or the bracket that opens more. The parser looks no closer unless
// it is asked to, which lets NaN and Infinity through.
std::string_view TokenOf(JsonValue& value) {
  const std::string_view token = value.raw_json_token();
  return token.substr(0, token.find_last_not_of(" \t\r\n") + 1);
}

bool IsList(JsonValue& value) { return value.raw_json_token().starts_with('['); }
bool IsObject(JsonValue& value) { return value.raw_json_token().starts_with('{'); }

std::string Shown(JsonValue& value) {
  return IsList(value) ? "a list" : IsObject(value) ? "an object" : Quoted(TokenOf(value));
}

template <class T>
std::optional<T> NumberIn(std::string_view token) {
  T number{};
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), number);
  return error == std::errc() && end == token.data() + token.size() ? std::optional(number)
                                                                    : std::nullopt;
}

std::optional<float> FloatIn(std::string_view token) {
  const std::optional<double> wide = NumberIn<double>(token);
  if (!wide || (std::isfinite(*wide) && std::isinf(static_cast<float>(*wide)))) return std::nullopt;
  return static_cast<float>(*wide);
}

std::optional<bool> BoolIn(std::string_view token) {
  return token == "true" || token == "false" ? std::optional(token == "true") : std::nullopt;
}

std::string FromBase64(JsonValue value) {
  std::string bytes;
  const std::string_view text = TokenOf(value).starts_with('"') ? value.get_string().value() : "?";
  if (!absl::Base64Unescape({text.data(), text.size()}, &bytes))
    throw BadInput("the value of \"b64\" is not base64");
  return bytes;
}

std::optional<std::string> BytesIn(JsonValue& value) {
  if (TokenOf(value).starts_with('"')) return std::string(value.get_string().value());
  if (!IsObject(value)) return std::nullopt;
  std::optional<std::string> bytes;
  for (auto member : value.get_object()) {
    if (bytes || member.unescaped_key().value() != "b64") return std::nullopt;
    bytes = FromBase64(member.value());
  }
  return bytes;
}

// Gathers one input's elements from nested lists.
class TensorReader {
 public:
  TensorReader(const TensorSpec& spec, size_t& room) : spec_(spec), room_(room) {}

  const std::string& name() const { return spec_.name; }
  bool takes_strings() const { return spec_.dtype == TF_STRING; }
  int64_t count() const { return count_; }

  // Each adds a row, or with `level` 0 the whole tensor.
  void Add(JsonValue value, int level) {
    ++count_;
    Read(value, level);
  }
  void AddBase64(JsonValue value, int level) {
    ++count_;
    EndsAt(level);
    AddText(FromBase64(value));
  }

  Tensor Finish(bool has_rows) {
    if (has_rows) sizes_[0] = count_;
    const Shape shape(sizes_.begin(), sizes_.begin() + rank_);
    if (takes_strings()) return Tensor::Of(shape, texts_);
    const bool is_narrow = spec_.dtype == TF_HALF || spec_.dtype == TF_BFLOAT16;
    const auto owner = std::make_shared<std::vector<char>>(std::move(bytes_));
    return detail::CastTo(
        spec_.dtype, Tensor::Over(is_narrow ? TF_FLOAT : spec_.dtype, shape, owner->data(), owner));
  }

 private:
  void Read(JsonValue& value, int level) {
    if (!IsList(value)) {
      EndsAt(level);
      return ReadElement(value);
    }
    if (level == kMostRank)
      throw BadInput("the input {} has lists more than {} deep", Quoted(name()), kMostRank);
    int64_t size = 0;
    for (JsonValue item : value.get_array()) {
      Read(item, level + 1);
      ++size;
    }
    if (size == 0) EndsAt(level + 1);
    if (const int64_t other = std::exchange(sizes_[level], size); other != size && other >= 0) {
      throw BadInput("the input {} has lists of {} and of {} items in dimension {}. Pad them.",
                     Quoted(name()), other, size, level);
    }
  }

  void EndsAt(int level) {
    if (const int other = std::exchange(rank_, level); other != level && other >= 0)
      throw BadInput("the lists of the input {} are not all equally deep", Quoted(name()));
  }

  void ReadElement(JsonValue& value) {
    const std::string_view token = TokenOf(value);
    const auto keep = [&](auto parsed) {
      if (!parsed) {
        throw BadInput("the input {} is {}, and cannot hold {}", Quoted(name()),
                       AB_DataTypeName(spec_.dtype), token == "{" ? "an object" : Quoted(token));
      }
      if constexpr (std::is_same_v<decltype(parsed), std::optional<std::string>>) {
        AddText(*std::move(parsed));
      } else {
        TakeRoom(room_, 1, sizeof *parsed);
        const auto* bytes = reinterpret_cast<const char*>(&*parsed);
        bytes_.insert(bytes_.end(), bytes, bytes + sizeof *parsed);
      }
    };
    switch (spec_.dtype) {
      case TF_FLOAT:
      case TF_HALF:
      case TF_BFLOAT16:
        return keep(FloatIn(token));
      case TF_DOUBLE:
        return keep(NumberIn<double>(token));
      case TF_INT8:
        return keep(NumberIn<int8_t>(token));
      case TF_UINT8:
        return keep(NumberIn<uint8_t>(token));
      case TF_INT16:
        return keep(NumberIn<int16_t>(token));
      case TF_UINT16:
        return keep(NumberIn<uint16_t>(token));
      case TF_INT32:
        return keep(NumberIn<int32_t>(token));
      case TF_UINT32:
        return keep(NumberIn<uint32_t>(token));
      case TF_INT64:
        return keep(NumberIn<int64_t>(token));
      case TF_UINT64:
        return keep(NumberIn<uint64_t>(token));
      case TF_BOOL:
        return keep(BoolIn(token));
      case TF_STRING:
        return keep(BytesIn(value));
      default:
        throw Failure(TF_UNIMPLEMENTED, "the input {} is {}, which JSON cannot hold. Use gRPC.",
                      Quoted(name()), AB_DataTypeName(spec_.dtype));
    }
  }

  void AddText(std::string text) {
    TakeRoom(room_, 1, sizeof(TF_TString));
    texts_.push_back(std::move(text));
  }

  const TensorSpec& spec_;
  size_t& room_;
  int64_t count_ = 0;
  int rank_ = -1;
  Shape sizes_ = Shape(kMostRank, -1);
  std::vector<char> bytes_;
  std::vector<std::string> texts_;
};

// One instance, or all of "inputs": an object with the inputs' names, or the only input's value.
void ReadInputs(JsonValue value, int level, std::vector<TensorReader>& readers,
                const std::vector<TensorSpec>& specs) {
  const bool is_alone = readers.size() == 1;
  if (!IsObject(value)) {
    if (is_alone) return readers[0].Add(value, level);
    throw BadInput("the signature takes {} inputs ({}), so give an object with their names, not {}",
                   specs.size(), data::NamesOf(specs), Shown(value));
  }
  for (auto member : value.get_object()) {
    const std::string_view key = member.unescaped_key();
    const auto reader = std::ranges::find(readers, key, &TensorReader::name);
    if (reader != readers.end()) {
      reader->Add(member.value(), level);
    } else if (key == "b64" && is_alone && readers[0].takes_strings()) {
      readers[0].AddBase64(member.value(), level);
    } else {
      throw BadInput("the signature has no input {}. It takes {}.", Quoted(key),
                     data::NamesOf(specs));
    }
  }
}

void AddToFeature(JsonValue value, std::string_view name, tensorflow::Feature& feature) {
  const std::string_view token = TokenOf(value);
  const std::optional<bool> flag = BoolIn(token);
  const std::optional<int64_t> whole = flag ? *flag : NumberIn<int64_t>(token);
  const bool is_whole = token.find_first_not_of("-0123456789") == std::string_view::npos;
  const std::optional<float> real = is_whole && !whole ? std::nullopt : FloatIn(token);
  if (whole && !feature.has_float_list() && !feature.has_bytes_list())
    return feature.mutable_int64_list()->add_value(*whole);
  if (real && !feature.has_bytes_list()) {
    // JavaScript writes [1.0, 2.5] as [1, 2.5].
    const tensorflow::Int64List before = feature.int64_list();
    feature.mutable_float_list()->mutable_value()->Add(before.value().begin(),
                                                       before.value().end());
    return feature.mutable_float_list()->add_value(*real);
  }
  const std::string shown = Shown(value);
  std::optional<std::string> bytes = BytesIn(value);
  if (!bytes || feature.has_float_list() || feature.has_int64_list()) {
    throw BadInput("the feature {} cannot hold {}: it has either numbers or strings", Quoted(name),
                   shown);
  }
  feature.mutable_bytes_list()->add_value(*std::move(bytes));
}

void ReadExample(JsonValue value, tensorflow::Example& example) {
  if (!IsObject(value)) throw BadInput("an example is an object, not {}", Shown(value));
  for (auto member : value.get_object()) {
    const std::string name(member.unescaped_key().value());
    tensorflow::Feature& feature = (*example.mutable_features()->mutable_feature())[name];
    JsonValue items = member.value();
    if (!IsList(items)) {
      AddToFeature(items, name, feature);
      continue;
    }
    for (const JsonValue item : items.get_array()) AddToFeature(item, name, feature);
  }
}

simdjson::ondemand::array ListIn(JsonValue value, std::string_view key) {
  if (!IsList(value)) throw BadInput("\"{}\" must be a list, not {}", key, Shown(value));
  return value.get_array();
}

}  // namespace

template <class F>
void JsonRequest::ForEachMember(const F& visit) try {
  document_.rewind();
  for (auto member : document_.get_object()) {
    const std::string_view key = member.unescaped_key();
    visit(key, member.value());
  }
  if (document_.current_location().error() != simdjson::OUT_OF_BOUNDS)
    throw BadInput("the body goes on after its JSON object");
} catch (const simdjson::simdjson_error& error) {
  throw BadInput("the body is no JSON object: {}", error.what());
}

JsonRequest::JsonRequest(std::string body) : body_(std::move(body)) {
  body_.reserve(body_.size() + kPadding);
  if (const auto error = parser_.iterate(body_).get(document_))
    throw BadInput("the body is no JSON object: {}", simdjson::error_message(error));
  ForEachMember([&](std::string_view key, JsonValue value) {
    if (key == "instances" || key == "inputs") {
      has_rows_ = key == "instances";
      ++tensor_members_;
    } else if (key == "signature_name") {
      if (!TokenOf(value).starts_with('"')) throw BadInput("\"signature_name\" must be a string");
      signature_name_ = value.get_string().value();
    }
  });
}

NamedTensors JsonRequest::Inputs(const std::vector<TensorSpec>& specs, size_t room) {
  if (tensor_members_ != 1) throw BadInput(R"(the body needs either "instances" or "inputs")");
  std::vector<TensorReader> readers;
  for (const TensorSpec& spec : specs) readers.emplace_back(spec, room);
  int64_t count = 0;
  const auto read = [&](JsonValue value) {
    ReadInputs(value, has_rows_ ? 1 : 0, readers, specs);
    ++count;
    // One that is never given may have a default, which the library knows.
    for (const TensorReader& reader : readers) {
      if (reader.count() == count || reader.count() == 0) continue;
      throw BadInput("the input {} must be given once{}", Quoted(reader.name()),
                     has_rows_ ? " in each instance" : "");
    }
  };
  ForEachMember([&](std::string_view key, JsonValue value) {
    if (key == "inputs") read(value);
    if (key != "instances") return;
    for (const JsonValue instance : ListIn(value, key)) read(instance);
  });
  if (count == 0) throw BadInput("\"instances\" is empty");
  NamedTensors inputs;
  for (TensorReader& reader : readers) {
    if (reader.count() > 0) inputs.emplace(reader.name(), reader.Finish(has_rows_));
  }
  return inputs;
}

api::Input JsonRequest::Examples() {
  api::Input input;
  api::ExampleListWithContext& list = *input.mutable_example_list_with_context();
  ForEachMember([&](std::string_view key, JsonValue value) {
    if (key == "context") ReadExample(value, *list.mutable_context());
    if (key != "examples") return;
    for (const JsonValue example : ListIn(value, key)) ReadExample(example, *list.add_examples());
  });
  return input;
}

}  // namespace anabranch::serve
