// What a TFLite file says of its inputs and outputs, beyond what running it needs.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/read/options.h"

namespace anabranch::data {

struct LabelList {
  std::string origin;  // For messages.
  std::vector<std::string> names;
};

// By the names of the inputs and outputs.
struct Metadata {
  bool is_tflite = false;
  std::map<std::string, Normalization> normalizations{};
  std::map<std::string, LabelList> classes{};  // One for each score along the last axis.
  std::map<std::string, LabelList> values{};   // The output's elements are indices of these.
};

// Nothing for a model of another format. Metadata that is damaged is noted and left out.
Metadata ReadMetadata(const std::string& model_path, const Notes& notes);

}  // namespace anabranch::data
