// The records of a CSV or TSV file.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "data/read/options.h"
#include "data/read/stream.h"

namespace anabranch::data {

class Record {
 public:
  enum class Fault : uint8_t { kNone, kOpenQuote, kStrayQuote, kTooWide };

  // `next` gives the first line, and further ones while a quoted cell goes on. False if it has
  // none.
  bool Read(Delimiter delimiter, const std::function<bool(Line&)>& next);

  size_t size() const { return cells_.size(); }
  std::string_view operator[](size_t i) const {
    return {line_.text.data() + cells_[i].first, cells_[i].second};
  }
  // How many cells there are up to the last that is not blank, and how many of those are not.
  size_t width() const;
  size_t filled() const;
  // Those, trimmed.
  std::vector<std::string> names() const;

  int64_t line() const { return line_.number; }
  bool has_quotes() const { return has_quotes_; }
  // Whether a space follows each delimiter that is not at the end, or before a quoted cell.
  bool is_padded() const { return is_padded_; }
  Fault fault() const { return fault_; }
  std::string DescribeFault() const;

 private:
  // Both return where the cell ends.
  size_t AddPlainCell(size_t begin, size_t search_from, Delimiter delimiter);
  size_t AddQuotedCell(size_t begin, size_t quote, Delimiter delimiter,
                       const std::function<bool(Line&)>& next);

  Line line_;  // With the lines that continue it, and its quoted cells unescaped in place.
  std::vector<std::pair<uint32_t, uint32_t>> cells_;  // Each one's start and size.
  bool has_quotes_ = false;
  bool is_padded_ = true;
  Fault fault_ = Fault::kNone;
};

// A file's first lines, from which its layout shows.
struct Sample {
  // Those that are whole and not blank.
  std::vector<Record> Records(Delimiter delimiter) const;

  std::deque<Line> lines;
  size_t bytes = 0;
  bool is_all = false;
};

class RecordStream {
 public:
  // The sample takes no more of a pipe than has arrived.
  RecordStream(ByteStream bytes, const Notes& notes);

  Sample& sample() { return sample_; }
  // Waits for more. False if there is none, or the sample is as large as it may be.
  bool ExtendSample();

  // It starts with the sample.
  bool Next(Delimiter delimiter, Record& record);
  bool HasArrived() { return !sample_.lines.empty() || lines_.HasArrived(); }
  const ByteStream& bytes() const { return lines_.bytes(); }

 private:
  bool AddToSample();

  LineStream lines_;
  Sample sample_;
};

}  // namespace anabranch::data
