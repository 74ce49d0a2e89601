// From a path to its rows.
#pragma once

#include "data/read/source.h"

namespace anabranch::data {

// A file, "-" for the standard input, a folder, or a shell pattern. A file's format shows in its
// first bytes or else its name. It feeds all the inputs, or those that it names.
SourcePtr OpenSource(const std::string& path, const Specs& inputs, const SourceOptions& options);

// The rows of tensors. `name` is for messages.
SourcePtr OpenArrays(NamedTensors tensors, const std::string& name);

// The names of classes, one on each line.
std::vector<std::string> ReadClassNames(const std::string& path);

}  // namespace anabranch::data
