// How a table is laid out, as its first lines show.
#pragma once

#include "data/formats/records.h"

namespace anabranch::data {

Delimiter ChooseDelimiter(const Sample& sample, const Specs& inputs, const SourceOptions& options);

struct TableStart {
  int64_t line = 0;  // Of the header, or else of the first row. What stands above is a title.
  bool has_header = false;
  std::vector<std::string> names{};  // Without a header, the columns' numbers.
};

// Nothing if the records end before it shows. Throws if it can be read in two ways.
std::optional<TableStart> FindTableStart(const std::vector<Record>& records, const Specs& inputs,
                                         const SourceOptions& options, const std::string& path);

// How many of the inputs and of the kept columns the record names, if it is a header.
size_t CountNamed(const Record& record, const Specs& inputs, const SourceOptions& options);
// How many cells are numbers, or stand for missing ones.
size_t CountNumbers(const Record& record);

}  // namespace anabranch::data
