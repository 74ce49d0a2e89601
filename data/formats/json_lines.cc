// JSON Lines. A row is an object with the inputs by name, or a single input's value alone. A value
// may also run over several lines, and a file may be one list of rows.
#include <algorithm>
#include <deque>
#include <unordered_map>

#include "data/common/json.h"
#include "data/formats/formats.h"
#include "data/formats/json_text.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

size_t DepthOfListOfRows(const Specs& inputs) {
  return inputs.size() == 1 && inputs[0].shape ? std::max<size_t>(1, inputs[0].shape->size())
                                               : SIZE_MAX;
}

class JsonLines final : public RowSource {
 public:
  JsonLines(ByteStream bytes, const Specs& inputs, const SourceOptions& options)
      : RowSource(options, bytes.path() + ", line"),
        stream_(std::move(bytes), DepthOfListOfRows(inputs), options.notes),
        inputs_(inputs) {}

  double progress() const override { return stream_.bytes().progress(); }
  bool is_unbatched() const override { return std::ranges::any_of(inputs_, IsUnbatched); }

 private:
  using Member = std::pair<std::string, std::string_view>;

  bool HasArrived() override { return !instances_.empty() || stream_.HasArrived(); }

  Step ReadRow() override {
    const bool is_instance = !instances_.empty();
    std::string_view row;
    if (is_instance) {
      row = instances_.front();
      instances_.pop_front();
      ++item_;
    } else {
      if (!stream_.Next(text_)) return Step::kEnd;
      row = text_;
      place_ = stream_.line();
      item_ = stream_.item();
    }
    try {
      if (row.empty()) return Step::kNoRow;
      if (row[0] != '{') {
        PlaceValue(row);
      } else {
        ReadMembers(row);
        if (!is_instance && OpenRequest()) return Step::kNoRow;
        PlaceMembers();
      }
      AddRow();
      return Step::kRow;
    } catch (const Error& error) {
      Refuse({error.code(), (item_ > 0 ? fmt::format("in item {}, ", item_) : "") + error.what()});
    }
  }

  void ReadMembers(std::string_view row) {
    members_.clear();
    JsonCursor cursor(row);
    cursor.TakeObject([&](std::string_view key) {
      if (members_.size() == kMostColumns)
        throw BadInput("a row may have at most {} keys. Make a list of them.", kMostColumns);
      members_.emplace_back(key, cursor.TakeRaw());
    });
  }

  // TensorFlow Serving's requests have their rows under this key.
  bool OpenRequest() {
    const auto found = std::ranges::find(members_, "instances", &Member::first);
    if (found == members_.end() || found->second[0] != '[') return false;
    JsonCursor cursor(found->second);
    cursor.TakeList([&] { instances_.push_back(cursor.TakeRaw()); });
    item_ = 0;
    return true;
  }

  void PlaceValue(std::string_view row) {
    if (JsonCursor(row).TakeRaw() != Trimmed(row))
      throw BadInput("it is not valid JSON: {}", row.substr(0, 60));
    if (feeds_.empty() && inputs_.size() == 1) UseColumns(inputs_, {inputs_[0].name});
    if (inputs_.size() != 1 || feeds_[0].columns.size() != 1)
      throw BadInput("a row must be an object with the inputs by name. They are: {}.",
                     NamesOf(inputs_));
    cells_.assign(names_.size(), {});
    cells_[feeds_[0].columns[0].index] = row;
  }

  // The first row says which keys feed what.
  void UseKeys() {
    std::vector<std::string> keys;
    for (const Member& member : members_) keys.push_back(member.first);
    // It may itself lack some that --missing fills.
    const std::vector<Columns> named = NamedColumns(inputs_, keys, options_);
    for (size_t i = 0; i < inputs_.size() && !std::ranges::all_of(named, &Columns::empty); ++i) {
      if (named[i].empty() && FillerOf(inputs_[i].name, inputs_[i], false, options_) != nullptr)
        keys.push_back(inputs_[i].name);
    }
    UseColumns(inputs_, std::move(keys));
  }

  // Later rows may have them in another order, or another letter case.
  std::optional<size_t> ColumnOf(const std::string& key) {
    for (; indexed_ < names_.size(); ++indexed_) {
      exact_.emplace(names_[indexed_], indexed_);
      plain_.emplace(Normalized(names_[indexed_]), indexed_);
    }
    if (const auto found = exact_.find(key); found != exact_.end()) return found->second;
    if (const auto found = plain_.find(Normalized(key)); found != plain_.end())
      return found->second;
    return std::nullopt;
  }

  void PlaceMembers() {
    if (feeds_.empty()) UseKeys();
    cells_.assign(names_.size(), {});
    for (size_t i = 0; i < members_.size(); ++i) {
      const std::string& key = members_[i].first;
      const std::optional<size_t> column =
          i < names_.size() && key == names_[i] ? i : ColumnOf(key);
      if (!column) {
        options_.notes.Count("left out # value(s) under a key that the first row lacks",
                             [&] { return fmt::format("{} in {}", Quoted(key), place()); });
        continue;
      }
      if (!cells_[*column].empty()) throw BadInput("the key {} is there twice", Quoted(key));
      cells_[*column] = members_[i].second;
    }
  }

  void AddValue(JsonCursor& cursor, Feed& feed, const Feed::Column& column, Nesting& nesting) {
    const char first = cursor.Peek();
    if (first == '{')
      throw BadInput("an object is not a {}", feed.values.takes_text() ? "text" : "number");
    if (first == '[') {
      nesting.Open();
      const auto add_item = [&] { AddValue(cursor, feed, column, nesting); };
      cursor.TakeList(std::cref(add_item));
      return nesting.Close();
    }
    const std::string_view text = first == '"' ? cursor.TakeString() : cursor.TakeWord();
    if (first == 'n') return AddNullList(feed, column, nesting);
    nesting.Leaf();
    // JSON's own numbers have a decimal point, whatever its strings have.
    if (first == '"' || first == 'N' || feed.values.takes_text())
      return AddCell(feed, column, text);
    feed.values.AddNumber(text);
  }

  Cell KeptCell(std::string_view raw) const {
    if (raw.empty()) {
      options_.notes.Count("gave null for # kept key(s) that a row lacks", [&] { return place(); });
      return {"null", true};
    }
    if (raw[0] == '"') return {std::string(JsonCursor(raw).TakeString())};
    Cell cell{std::string(raw), Json::accept(raw)};
    if (cell.is_literal) std::erase_if(cell.text, [](char c) { return c == '\n' || c == '\r'; });
    return cell;
  }

  void AddRow() {
    for (Feed& feed : feeds_) {
      AddLists(feed, [&](const Feed::Column& column, Nesting& nesting) {
        if (cells_[column.index].empty()) return AddNullList(feed, column, nesting);
        JsonCursor cursor(cells_[column.index]);
        AddValue(cursor, feed, column, nesting);
      });
    }
    for (size_t i = 0; i < kept_.size(); ++i)
      sidecar_.kept[i].cells.push_back(KeptCell(cells_[kept_[i]]));
  }

  JsonStream stream_;
  Specs inputs_;
  std::string text_;
  int64_t item_ = 0;
  std::deque<std::string_view> instances_;
  std::vector<Member> members_;
  std::vector<std::string_view> cells_;  // By column. Empty where the row lacks the key.
  size_t indexed_ = 0;
  std::unordered_map<std::string, size_t> exact_;
  std::unordered_map<std::string, size_t> plain_;
};

}  // namespace

SourcePtr OpenJson(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  return std::make_unique<JsonLines>(std::move(bytes), inputs, options);
}

}  // namespace anabranch::data
