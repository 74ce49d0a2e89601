// Which of a file's columns feed which input, and which are kept.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "data/common/batch.h"
#include "data/read/options.h"

namespace anabranch::data {

inline constexpr size_t kMostColumns = 800'000;  // Enough for a colour image of 512 by 512.

using Names = std::span<const std::string>;
using Columns = std::vector<size_t>;

// In lower case, and with only letters and digits.
std::string Normalized(std::string_view name);

// The columns of this name, or else of this name in another spelling, or else of this pattern.
Columns ColumnsMatching(const std::string& pattern, Names names);

// For each input, the columns that the options choose, or else those that are named like it: "age",
// or "pixels_0", "pixels_1" and so on in the order of their numbers.
std::vector<Columns> NamedColumns(const Specs& inputs, Names names, const SourceOptions& options);

// Those of the kept columns that are among these.
Columns KeptColumns(Names names, const SourceOptions& options);

// Throws unless each of the patterns has found a column. `option` is for the message.
void RequireKept(const Sidecar& sidecar, const std::vector<std::string>& patterns,
                 std::string_view option);

// As NamedColumns, but a single input that no column is named after takes all, less those that are
// kept, an id and a label. Throws a bare message unless some input is fed beyond doubt.
// `are_flat`: no cell is a list.
std::vector<Columns> ChooseColumns(const Specs& inputs, Names names, bool are_flat,
                                   const SourceOptions& options);

// What fills the empty cells of this column, or null. `are_all_texts`: it feeds no numbers at all.
const std::string* FillerOf(const std::string& column, const TensorSpec& input, bool are_all_texts,
                            const SourceOptions& options);

}  // namespace anabranch::data
