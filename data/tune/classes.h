// Which of a model's outputs stands for which class.
#pragma once

#include "data/common/notes.h"
#include "data/tune/labels.h"

namespace anabranch::data {

struct KnownClasses {
  int64_t count = 0;  // The model's, where one output stands for two. Zero for a new head.
  std::vector<std::string> own{};      // In the model's labels.txt.
  std::vector<std::string> resumed{};  // In that of the run that is resumed.
};

// Gives the names among the labels their numbers. Returns a name for each class, or none.
std::vector<std::string> NumberClasses(Labels& training, Labels& validation,
                                       const KnownClasses& known, const Notes& notes);

// From "balanced", from "NAME=WEIGHT" for some classes, or from a weight for each.
std::vector<float> ClassWeights(const std::vector<std::string>& words, int64_t count,
                                const std::vector<std::string>& classes, const Labels& labels);

// It differs if the rows' classes or their names do.
uint64_t FingerprintOf(const Labels& labels, const std::vector<std::string>& classes);

}  // namespace anabranch::data
