// What the formats have in common whose rows are read one by one.
#pragma once

#include "data/read/columns.h"
#include "data/read/numbers.h"
#include "data/read/source.h"
#include "data/read/values.h"

namespace anabranch::data {

// Finds the shape of nested lists, and throws a bare message if they have none.
class Nesting {
 public:
  void Open();
  void Close();
  void Leaf();
  bool is_outside() const { return counts_.empty(); }
  const Shape& shape() const { return shape_; }

 private:
  Shape shape_;
  Shape counts_;  // In the lists that are open.
  bool has_leaves_ = false;
};

class RowSource : public Source {
 public:
  std::optional<Batch> Next(int64_t most) final;
  bool is_unbatched() const override;

 protected:
  enum class Step : uint8_t { kRow, kNoRow, kEnd };

  struct Feed {
    struct Column {
      size_t index;
      const std::string* filler;  // For its empty cells, or null.
    };

    TensorSpec input;
    Values values;
    std::vector<Column> columns{};
    Shape row{};  // The latest one's.
  };

  // `origin` is what a row's number follows in messages, such as "rows.csv, line".
  RowSource(SourceOptions options, std::string origin);

  // Adds a row to the feeds' values and to the sidecar. After a BadRow, all that is taken back.
  virtual Step ReadRow() = 0;
  // Whether ReadRow would return without waiting for a pipe.
  virtual bool HasArrived() { return true; }

  // Makes the feeds and the kept columns of a file with these names. Throws a bare message,
  // as FAILED_PRECONDITION.
  void UseColumns(const Specs& inputs, std::vector<std::string> names, bool are_flat = false);
  void UseKeptColumns(std::vector<std::string> names);
  bool feeds_only_text() const;

  // Each of these throws a bare message.
  void AddCell(Feed& feed, const Feed::Column& column, std::string_view cell);
  void AddReal(Feed& feed, const Feed::Column& column, double real);
  void AddNull(Feed& feed, const Feed::Column& column);
  // Adds the row from the feed's columns, each of which may be nested lists of one shape.
  void AddLists(Feed& feed, const std::function<void(const Feed::Column&, Nesting&)>& add_column);
  // Stands for a whole column of the row, even if that should be a list.
  void AddNullList(Feed& feed, const Feed::Column& column, Nesting& nesting);

  std::string place() const;
  // Gives a bare message its place. The row is then a BadRow, unless the whole file is at fault.
  [[noreturn]] void Refuse(const Error& error) const;

  const SourceOptions options_;
  std::vector<Feed> feeds_;
  std::vector<std::string> names_;
  Columns kept_;
  Sidecar sidecar_;
  NumberReader numbers_;
  int64_t place_ = 0;  // The number of the row that is being read.

 private:
  bool IsFull() const;
  bool KeepsShapes();
  void TakeBackRow();
  Batch Take(int64_t rows);

  int64_t rows_ = 0;
  std::vector<Shape> shapes_;  // Those of the batch's rows.
  std::optional<BadRow> fault_;
};

}  // namespace anabranch::data
