#include "data/read/row_source.h"

#include <algorithm>

#include "data/common/text.h"
#include "data/read/fitting.h"

namespace anabranch::data {
namespace {

Error Ragged() { return BadInput("its lists are not all equally long and deep"); }

}  // namespace

void Nesting::Open() {
  if (!counts_.empty()) ++counts_.back();
  counts_.push_back(0);
  if (counts_.size() <= shape_.size()) return;
  if (has_leaves_) throw Ragged();
  shape_.push_back(-1);
}

void Nesting::Close() {
  int64_t& size = shape_[counts_.size() - 1];
  if (size >= 0 && size != counts_.back()) throw Ragged();
  size = counts_.back();
  counts_.pop_back();
}

void Nesting::Leaf() {
  if (counts_.size() != shape_.size()) throw Ragged();
  if (!counts_.empty()) ++counts_.back();
  has_leaves_ = true;
}

RowSource::RowSource(SourceOptions options, std::string origin) : options_(std::move(options)) {
  sidecar_.origin = std::move(origin);
}

std::optional<Batch> RowSource::Next(int64_t most) {
  if (fault_) throw *std::exchange(fault_, std::nullopt);
  try {
    while (rows_ < most && (rows_ == 0 || options_.waits || (!IsFull() && HasArrived()))) {
      const Step step = ReadRow();
      if (step == Step::kEnd) break;
      if (step == Step::kNoRow) continue;
      sidecar_.places.push_back(place_);
      ++rows_;
      if (!KeepsShapes()) return Take(rows_ - 1);
    }
  } catch (const BadRow& error) {
    TakeBackRow();
    if (rows_ == 0 || !options_.skips) throw;
    fault_ = error;
  }
  return rows_ == 0 ? std::nullopt : std::optional(Take(rows_));
}

// Where the caller could not know how large rows are, as texts or with an unknown size.
bool RowSource::IsFull() const {
  constexpr size_t kMostBytes = size_t{32} << 20;
  return std::ranges::any_of(feeds_,
                             [](const Feed& feed) { return feed.values.bytes() > kMostBytes; });
}

bool RowSource::KeepsShapes() {
  if (rows_ > 1) return std::ranges::equal(feeds_, shapes_, {}, &Feed::row);
  shapes_.resize(feeds_.size());
  std::ranges::transform(feeds_, shapes_.begin(), &Feed::row);
  return true;
}

void RowSource::TakeBackRow() {
  for (size_t i = 0; i < feeds_.size(); ++i)
    feeds_[i].values.Truncate(rows_ == 0 ? 0 : rows_ * CountElements(shapes_[i]));
  for (Kept& column : sidecar_.kept) column.cells.resize(rows_);
}

Batch RowSource::Take(int64_t rows) {
  Sidecar rest = sidecar_.Slice(rows, rows_);
  Batch batch{{}, rows == rows_ ? std::move(sidecar_) : sidecar_.Slice(0, rows)};
  sidecar_ = std::move(rest);
  for (size_t i = 0; i < feeds_.size(); ++i) {
    batch.tensors.emplace(feeds_[i].input.name, feeds_[i].values.Take(WithRows(rows, shapes_[i])));
    shapes_[i] = feeds_[i].row;
  }
  rows_ -= rows;
  return batch;
}

bool RowSource::is_unbatched() const {
  return std::ranges::any_of(feeds_, IsUnbatched, &Feed::input);
}

void RowSource::UseKeptColumns(std::vector<std::string> names) {
  names_ = std::move(names);
  kept_ = KeptColumns(names_, options_);
  for (const size_t column : kept_) sidecar_.kept.push_back({names_[column]});
}

void RowSource::UseColumns(const Specs& inputs, std::vector<std::string> names, bool are_flat) try {
  UseKeptColumns(std::move(names));
  const std::vector<Columns> chosen = ChooseColumns(inputs, names_, are_flat, options_);
  std::vector<bool> is_used(names_.size());
  for (const size_t column : kept_) is_used[column] = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (chosen[i].empty()) continue;
    feeds_.push_back({inputs[i], Values(inputs[i], options_)});
    for (const size_t column : chosen[i]) {
      feeds_.back().columns.push_back({column, nullptr});
      is_used[column] = true;
    }
  }
  const bool are_all_texts = feeds_only_text();
  for (Feed& feed : feeds_) {
    for (Feed::Column& column : feed.columns)
      column.filler = FillerOf(names_[column.index], feed.input, are_all_texts, options_);
  }
  std::vector<std::string> unused;
  for (size_t i = 0; i < names_.size(); ++i) {
    if (!is_used[i]) unused.push_back(names_[i]);
  }
  if (!unused.empty()) {
    options_.notes.Say(
        fmt::format("columns that are left out: {}. --keep carries a column to the output, and "
                    "--column feeds it.",
                    Listed(unused)));
  }
  for (const auto& [pattern, value] : options_.missing) {
    if (!pattern.empty() && std::ranges::count(inputs, pattern, &TensorSpec::name) == 0 &&
        ColumnsMatching(pattern, names_).empty())
      options_.notes.Say(
          fmt::format("{}: --missing names {}, which is no column", place(), Quoted(pattern)));
  }
} catch (const Error& error) {
  throw Error(TF_FAILED_PRECONDITION, error.what());
}

bool RowSource::feeds_only_text() const {
  return std::ranges::all_of(feeds_, &Values::takes_text, &Feed::values);
}

void RowSource::AddCell(Feed& feed, const Feed::Column& column, std::string_view cell) {
  if (column.filler != nullptr && IsMissing(cell)) return AddNull(feed, column);
  if (feed.values.takes_text()) return feed.values.AddText(cell);
  if (!numbers_.TakesAsItIs(cell) || !feed.values.TryAdd(cell))
    feed.values.AddNumber(numbers_.Read(cell));
}

void RowSource::AddReal(Feed& feed, const Feed::Column& column, double real) {
  column.filler != nullptr&& std::isnan(real) ? AddNull(feed, column) : feed.values.AddReal(real);
}

void RowSource::AddNull(Feed& feed, const Feed::Column& column) {
  if (column.filler == nullptr) {
    throw BadInput(
        "the value is null or missing. Fill such with --missing {}=VALUE, or leave their "
        "rows out with --on-error skip.",
        names_[column.index]);
  }
  try {
    feed.values.takes_text() ? feed.values.AddText(*column.filler)
                             : feed.values.AddNumber(NumberReader().Read(*column.filler));
  } catch (const Error& error) {
    throw BadInput("--missing cannot fill the cell: {}", error.what());
  }
  options_.notes.Count("filled # missing value(s)", [&] { return place(); });
}

void RowSource::AddNullList(Feed& feed, const Feed::Column& column, Nesting& nesting) {
  const Shape row = WithoutRows(feed.input.shape.value_or(Shape()));
  const bool is_list = nesting.is_outside() && feed.columns.size() == 1 && !row.empty() &&
                       std::ranges::count(row, -1) == 0;
  if (is_list) nesting.Open();
  for (int64_t i = is_list ? CountElements(row) : 1; i > 0; --i) {
    nesting.Leaf();
    AddNull(feed, column);
  }
  if (is_list) nesting.Close();
}

void RowSource::AddLists(Feed& feed,
                         const std::function<void(const Feed::Column&, Nesting&)>& add_column) {
  Nesting nesting;
  for (const Feed::Column& column : feed.columns) {
    try {
      add_column(column, nesting);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("for '{}', {}", names_[column.index], error.what()));
    }
  }
  const Shape shape = feed.columns.size() > 1 ? WithRows(std::ssize(feed.columns), nesting.shape())
                                              : nesting.shape();
  // Flat values fold into the row's shape. Nested ones must have it.
  const std::optional<Shape> folded = RowShapeFor(feed.input, CountElements(shape));
  if (feed.input.shape && folded && (shape.size() <= 1 || folded->size() <= 1)) {
    feed.row = *folded;
    return;
  }
  const std::optional<Shape> fitted = FitShape(WithRows(1, shape), feed.input);
  if (!fitted || fitted->empty() || IsUnbatched(feed.input))
    throw BadInput("the input '{}' must be {}, but this row has {}", feed.input.name,
                   ToString(feed.input), ToString(shape));
  feed.row = WithoutRows(*fitted);
}

std::string RowSource::place() const { return fmt::format("{} {}", sidecar_.origin, place_); }

void RowSource::Refuse(const Error& error) const {
  const std::string message = fmt::format("{}: {}", place(), error.what());
  if (error.code() == TF_INVALID_ARGUMENT) throw BadRow(message);
  throw Error(error.code(), message);
}

}  // namespace anabranch::data
