// Parquet, through its module.
#include <algorithm>
#include <cmath>

#include "data/common/json.h"
#include "data/common/parquet_module.h"
#include "data/formats/formats.h"
#include "data/read/row_source.h"

namespace anabranch::data {
namespace {

class CellAsJson final : public CellVisitor {
 public:
  void OpenList() override {
    Add("[", true);
    ++depth_;
  }
  void CloseList() override {
    cell.text += ']';
    --depth_;
  }
  void Null() override { Add("null", true); }
  void Integer(int64_t value) override { Add(std::to_string(value), true); }
  void Real(double value) override {
    std::isfinite(value) ? Add(fmt::format("{}", value), true) : Text(fmt::format("{}", value));
  }
  void Text(std::string_view value) override {
    depth_ == 0 ? Add(value, false) : Add(Trimmed(Dump(value)), true);
  }

  Cell cell;

 private:
  void Add(std::string_view text, bool is_literal) {
    if (depth_ > 0 && !cell.text.ends_with('[')) cell.text += ',';
    cell.text += text;
    cell.is_literal = is_literal;
  }

  int depth_ = 0;
};

class ParquetRows final : public RowSource {
 public:
  ParquetRows(ByteStream& bytes, const Specs& inputs, const SourceOptions& options)
      : RowSource(options, bytes.path() + ", row"), path_(bytes.path()) {
    const ParquetModule& module = LoadParquetModule();
    Guarded([&] {
      // Its index is at its end.
      const bool can_seek = path_ != "-" && !bytes.is_pipe() && !bytes.is_compressed();
      reader_ = can_seek ? module.open(path_) : module.parse(bytes.ReadAll());
      UseColumns(inputs, reader_->names());
      std::set<size_t> used(kept_.begin(), kept_.end());
      for (const Feed& feed : feeds_) {
        for (const Feed::Column& column : feed.columns) used.insert(column.index);
      }
      reader_->Start({used.begin(), used.end()});
      return true;
    });
    constexpr TF_DataType kTypes[] = {TF_INT64, TF_DOUBLE, TF_STRING};
    for (size_t i = 0; i < kept_.size(); ++i)
      sidecar_.kept[i].dtype = kTypes[static_cast<int>(reader_->KindOf(kept_[i]))];
  }

  double progress() const override {
    return static_cast<double>(place_) / static_cast<double>(std::max<int64_t>(reader_->rows(), 1));
  }

 private:
  class Feeder final : public CellVisitor {
   public:
    Feeder(ParquetRows& rows, Feed& feed, const Feed::Column& column, Nesting& nesting)
        : rows_(rows), feed_(feed), column_(column), nesting_(nesting) {}

    void OpenList() override { nesting_.Open(); }
    void CloseList() override { nesting_.Close(); }
    void Null() override { rows_.AddNullList(feed_, column_, nesting_); }
    void Integer(int64_t value) override {
      nesting_.Leaf();
      feed_.values.AddInteger(value);
    }
    void Real(double value) override {
      nesting_.Leaf();
      rows_.AddReal(feed_, column_, value);
    }
    void Text(std::string_view value) override {
      nesting_.Leaf();
      rows_.AddCell(feed_, column_, value);
    }

   private:
    ParquetRows& rows_;
    Feed& feed_;
    const Feed::Column& column_;
    Nesting& nesting_;
  };

  bool Guarded(const std::function<bool()>& work) const try {
    return work();
  } catch (const std::runtime_error& error) {
    throw BadInput("{}: {}", path_, error.what());
  }

  Step ReadRow() override {
    if (!Guarded([this] { return reader_->NextRow(); })) return Step::kEnd;
    ++place_;
    try {
      for (Feed& feed : feeds_) {
        AddLists(feed, [&](const Feed::Column& column, Nesting& nesting) {
          Feeder feeder(*this, feed, column, nesting);
          reader_->Visit(column.index, feeder);
        });
      }
    } catch (const Error& error) {
      Refuse(error);
    }
    for (size_t i = 0; i < kept_.size(); ++i) {
      CellAsJson json;
      reader_->Visit(kept_[i], json);
      sidecar_.kept[i].cells.push_back(std::move(json.cell));
    }
    return Step::kRow;
  }

  std::string path_;
  std::unique_ptr<ParquetReader> reader_;
};

}  // namespace

SourcePtr OpenParquet(ByteStream bytes, const Specs& inputs, const SourceOptions& options) {
  return std::make_unique<ParquetRows>(bytes, inputs, options);
}

}  // namespace anabranch::data
