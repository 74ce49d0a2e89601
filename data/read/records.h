// The records of a CSV or TSV file, whatever stands between its cells.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "data/read/stream.h"

namespace anabranch::data {

struct Record {
  int64_t line = 0;
  std::vector<std::string> cells;

  // How many cells there are up to the last that is not blank, and how many of those are not.
  size_t width() const;
  size_t filled() const;
};

class RecordStream {
 public:
  // With `expects_one_number`, a comma between digits may be no delimiter at all.
  RecordStream(ByteStream bytes, bool expects_one_number);

  // It skips records that are blank, and Markdown's fences.
  bool Next(Record& record);

  char delimiter() const { return delimiter_; }
  const ByteStream& bytes() const { return lines_.bytes(); }

 private:
  bool NextLine(std::string& line);
  void ChooseDelimiter(bool expects_one_number);

  LineStream lines_;
  std::deque<std::string> ahead_;
  int64_t number_ = 0;
  char delimiter_ = ',';
  std::string line_;
};

}  // namespace anabranch::data
