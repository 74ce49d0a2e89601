// From a classifier's outputs to what people want of them.
#pragma once

#include "data/run/metadata.h"
#include "data/write/sink.h"

namespace anabranch::data {

// Of each output of scores, along its last dimension.
Results Softmax(Results results, const Notes& notes);

// How many classes the output has a score for in each row, or zero.
int64_t CountClasses(const Result& output, int64_t rows);

// Replaces each output of scores by the labels and the scores of its best `count` classes. Without
// `labels`, a class's label is its number.
Results TopClasses(const Results& results, int64_t count, const std::vector<std::string>& labels);

// After each output that has a list, adds one with the labels that its numbers stand for.
Results WithValueLabels(Results results, const std::map<std::string, LabelList>& lists);

// The labels.txt that lies with the model, or nothing.
std::string FindOwnLabels(const Model& model);

}  // namespace anabranch::data
