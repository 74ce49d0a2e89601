// JSON Lines. A row is an object with the inputs by name, or a single input's value alone. A value
// may also run over several lines, and a file may be one list of rows.
#include <algorithm>

#include "data/common/json.h"
#include "data/read/fitting.h"
#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

// Joins a value's lines, and mends what Python and people write and JSON does not allow: NaN and
// Infinity, a comma before a closing bracket, comments.
class JsonText {
 public:
  void Add(std::string_view line) {
    constexpr int kDeepest = 256;
    for (line = Trimmed(line);
         !line.empty() && !line.starts_with("//") && !line.starts_with("```");) {
      const std::string_view token = FirstToken(line);
      line.remove_prefix(token.size());
      const bool closes = token == "]" || token == "}";
      depth_ += token == "[" || token == "{" ? 1 : closes ? -1 : 0;
      if (depth_ > kDeepest) throw BadInput("it is nested more than {} deep", kDeepest);
      if (closes && text.ends_with(',')) text.pop_back();
      if (token == "NaN" || token.ends_with("Infinity")) {
        text += fmt::format("\"{}\"", token);
      } else if ((token != "," || depth_ > 0) && (token != " " || !text.ends_with(','))) {
        text += token;
      }
    }
  }
  bool is_whole() const { return !text.empty() && depth_ <= 0; }

  std::string text;

 private:
  static std::string_view FirstToken(std::string_view line) {
    if (!line.starts_with('"'))
      return line.substr(0, std::max<size_t>(1, line.find_first_of("[]{},: \t\"")));
    size_t end = 1;
    while (end < line.size() && line[end] != '"') end += line[end] == '\\' ? 2 : 1;
    return line.substr(0, end + 1);
  }

  int depth_ = 0;
};

class JsonLines final : public RowSource {
 public:
  JsonLines(ByteStream bytes, Specs inputs)
      : lines_(std::move(bytes)), inputs_(std::move(inputs)) {}

  double progress() const override { return lines_.bytes().progress(); }
  bool is_unbatched() const override { return std::ranges::any_of(inputs_, IsUnbatched); }

 private:
  std::optional<Batch> NextRow() override {
    try {
      while (next_ == rows_.size()) {
        if (!ReadValue()) return std::nullopt;
      }
      return Batch{ToTensors(rows_[next_++])};
    } catch (const Error& error) {
      throw BadLine(lines_.bytes().path(), line_, "{}{}",
                    rows_.size() > 1 && next_ > 0 ? fmt::format("in item {}, ", next_) : "",
                    error.what());
    }
  }

  std::string NextText() {
    JsonText value;
    for (std::string line; !value.is_whole() && lines_.Next(line);) {
      if (value.text.empty()) line_ = lines_.number();
      value.Add(line);
    }
    return value.text;
  }

  bool ReadValue() {
    rows_ = Json::array();
    next_ = 0;
    const std::string text = NextText();
    if (text.empty()) return false;
    Json value = Json::parse(text, nullptr, false);
    if (value.is_discarded()) throw BadInput("it is not valid JSON: {}", text.substr(0, 60));
    // TensorFlow Serving's requests have this form.
    const bool is_request =
        value.is_object() && value.contains("instances") && value["instances"].is_array();
    if (is_request) value = Json(value["instances"]);
    if (is_request || IsListOfRows(value)) {
      rows_ = std::move(value);
    } else {
      rows_.push_back(std::move(value));
    }
    return true;
  }

  bool IsListOfRows(const Json& value) const {
    if (!value.is_array() || value.empty()) return false;
    if (value[0].is_object()) return true;
    if (inputs_.size() != 1 || !inputs_[0].shape) return false;
    size_t depth = 0;
    for (const Json* inner = &value; inner->is_array() && !inner->empty(); inner = &(*inner)[0])
      ++depth;
    return depth >= std::max<size_t>(1, inputs_[0].shape->size());
  }

  NamedTensors ToTensors(const Json& row) {
    if (!row.is_object()) {
      if (inputs_.size() != 1)
        throw BadInput("a row must be an object with the inputs by name. They are: {}.",
                       NamesOf(inputs_));
      return {{inputs_[0].name, ToTensor(inputs_[0], {&row})}};
    }
    std::vector<std::string> names;
    std::vector<const Json*> values;
    for (const auto& item : row.items()) {
      names.push_back(item.key());
      values.push_back(&item.value());
    }
    if (columns_.empty() || names != names_) Match(names);
    NamedTensors tensors;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      std::vector<const Json*> own;
      for (const size_t column : columns_[i]) own.push_back(values[column]);
      if (!own.empty()) tensors.emplace(inputs_[i].name, ToTensor(inputs_[i], own));
    }
    if (tensors.empty())
      throw BadInput("no key is named after an input. The inputs are: {}.", NamesOf(inputs_));
    return tensors;
  }

  // The first row says which keys feed what. Later ones may have them in another order.
  void Match(const std::vector<std::string>& names) {
    const bool is_first = columns_.empty();
    columns_ = ColumnsNamedLike(inputs_, names);
    if (is_first && inputs_.size() == 1 && columns_[0].empty() && !names.empty()) {
      for (const size_t column :
           names.size() == 1 ? std::vector<size_t>{0} : AllColumnsFor(inputs_[0], names))
        own_keys_.push_back(names[column]);
    }
    for (const std::string& key : own_keys_) {
      auto found = std::ranges::find(names, key);
      if (found == names.end()) found = std::ranges::find(names, Normalized(key), Normalized);
      if (found == names.end()) throw BadInput("the key '{}' is missing", key);
      columns_[0].push_back(found - names.begin());
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (is_first) is_fed_.push_back(!columns_[i].empty());
      if (is_fed_[i] && columns_[i].empty())
        throw BadInput("the key '{}' is missing", inputs_[i].name);
      if (!is_fed_[i]) columns_[i].clear();
    }
    names_ = names;
  }

  void Flatten(const Json& value, std::span<const int64_t> shape, Values& values) {
    if (value.is_array() != !shape.empty() || (value.is_array() && std::ssize(value) != shape[0]))
      throw BadInput("its lists are not all equally long and deep");
    if (value.is_array()) {
      for (const Json& item : value) Flatten(item, shape.subspan(1), values);
    } else if (value.is_null() || value.is_object()) {
      throw BadInput("{} is not a {}", value.is_null() ? "null" : "an object",
                     values.takes_text() ? "text" : "number");
    } else {
      const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
      values.takes_text() ? values.AddText(text) : values.AddNumber(numbers_.Read(text));
    }
  }

  Tensor ToTensor(const TensorSpec& input, const std::vector<const Json*>& parts) try {
    Shape shape;
    for (const Json* inner = parts[0]; inner->is_array(); inner = &(*inner)[0]) {
      shape.push_back(std::ssize(*inner));
      if (inner->empty()) break;
    }
    Values values(input.dtype);
    for (const Json* part : parts) Flatten(*part, shape, values);
    if (parts.size() > 1) shape = WithRows(std::ssize(parts), shape);
    Tensor row = values.Take(WithRows(1, shape));
    if (!input.shape) return row;
    // Flat values fold into the row's shape. Nested ones must have it.
    const std::optional<Shape> folded = RowShapeFor(input, row.size());
    if (folded && (shape.size() <= 1 || folded->size() <= 1))
      return Reshaped(row, WithRows(1, *folded));
    return FitArray(row, input, "this row");
  } catch (const Error& error) {
    throw BadInput("for '{}', {}", input.name, error.what());
  }

  LineStream lines_;
  Specs inputs_;
  NumberReader numbers_;
  int64_t line_ = 0;
  Json rows_ = Json::array();
  size_t next_ = 0;
  std::vector<std::string>
      names_;  // The last row's keys, and for each input its places among them.
  std::vector<std::vector<size_t>> columns_;
  std::vector<bool> is_fed_;
  std::vector<std::string> own_keys_;  // Those of a single input that none is named after.
};

}  // namespace

SourcePtr OpenJson(ByteStream bytes, const Specs& inputs) {
  return std::make_unique<JsonLines>(std::move(bytes), inputs);
}

}  // namespace anabranch::data
