#include "data/tune/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

using ClassNames = std::vector<std::string>;

std::map<std::string, int64_t> IndexOf(const ClassNames& classes) {
  std::map<std::string, int64_t> index;
  for (int64_t i = 0; const std::string& name : classes) index.emplace(name, i++);
  return index;
}

bool HasAll(const ClassNames& classes, const ClassNames& names) {
  const auto index = IndexOf(classes);
  return std::ranges::all_of(names, [&](const std::string& name) { return index.contains(name); });
}

bool AreNumbers(const ClassNames& names, bool are_folders, int64_t count) {
  return std::ranges::all_of(names, [&](const std::string& name) {
    int64_t number = 0;
    return are_folders ? ParseWhole(name, number) && number >= 0 && number < count
                       : NumberReader::Recognizes(name);
  });
}

// The names in their order, and then a name for each class that is left over.
ClassNames Padded(ClassNames names, int64_t count, const Notes& notes) {
  if (std::ssize(names) > count) {
    throw BadInput(
        "there are {} classes ({}), but the model has {}. Add --new-head to give it a last layer "
        "for yours.",
        names.size(), Listed(names), count);
  }
  if (std::ssize(names) < count) {
    notes.Say(
        fmt::format("the {} classes take over the first of the model's {}. --new-head gives it a "
                    "last layer for just these.",
                    names.size(), count));
  }
  while (std::ssize(names) < count) names.push_back(fmt::format("(unused {})", names.size()));
  return names;
}

std::vector<float> Balanced(const Labels& labels, int64_t count) {
  std::vector<double> rows(count);
  labels.ForEachPart([&](const Tensor& part, int64_t /*first*/) {
    const Tensor floats = Converted(part, TF_FLOAT);
    const int64_t each = part.size() / part.shape()[0];
    for (int64_t at = 0; at < part.size(); at += each) {
      const std::span<const float> row = floats.values<float>().subspan(at, each);
      const int64_t index =
          each == 1 ? std::lround(row[0]) : std::ranges::max_element(row) - row.begin();
      if (index >= 0 && index < count) ++rows[index];
    }
  });
  const double mean = std::reduce(rows.begin(), rows.end()) /
                      static_cast<double>(count - std::ranges::count(rows, 0));
  std::vector<float> weights;
  weights.reserve(count);
  for (const double own : rows) weights.push_back(own == 0 ? 1 : static_cast<float>(mean / own));
  return weights;
}

}  // namespace

ClassNames NumberClasses(Labels& training, Labels& validation, const KnownClasses& known,
                         const Notes& notes) {
  const ClassNames names = training.names();
  const bool is_new = known.count == 0;
  const ClassNames own = std::ssize(known.own) == known.count ? known.own : ClassNames();
  ClassNames classes = own;
  bool by_value = names.empty();
  if (!names.empty() && HasAll(known.resumed, names)) {
    classes = is_new ? known.resumed : Padded(known.resumed, known.count, notes);
  } else if (!names.empty() && !HasAll(own, names)) {
    by_value = !is_new && AreNumbers(names, training.are_folders(), known.count);
    if (!by_value) classes = is_new ? names : Padded(names, known.count, notes);
    if (by_value && training.are_folders())
      notes.Say("the folders' names are taken for the numbers of the model's classes");
    if (by_value && training.are_folders() && classes.empty()) {
      while (std::ssize(classes) < known.count) classes.push_back(std::to_string(classes.size()));
    }
    if (!known.resumed.empty() && classes != known.resumed) {
      throw Error(
          TF_FAILED_PRECONDITION,
          fmt::format(
              "the training to resume had the classes {}, but these are {}. Give them their "
              "old names, or train into another folder.",
              Listed(known.resumed), Listed(names)));
    }
  }
  const auto index = IndexOf(classes);
  const auto value_of = [&](const std::string& name) {
    NumberReader reader;
    if (by_value && NumberReader::Recognizes(name)) return NumberOfLabel(name, reader);
    if (index.contains(name)) return static_cast<double>(index.at(name));
    throw BadInput("the validation set has the class {}, but the classes are {}", Quoted(name),
                   Listed(classes));
  };
  training.SetValuesOfNames(value_of);
  validation.SetValuesOfNames(value_of);
  return classes;
}

std::vector<float> ClassWeights(const std::vector<std::string>& words, int64_t count,
                                const ClassNames& classes, const Labels& labels) {
  if (words.size() == 1 && words[0] == "balanced") return Balanced(labels, count);
  std::vector<float> weights(count, 1);
  const auto index = IndexOf(classes);
  for (int64_t next = 0; const std::string& word : words) {
    const size_t equals = word.rfind('=');
    int64_t number = next++;
    if (equals == std::string::npos && std::ssize(words) != count) {
      throw BadInput(
          "--class-weights takes balanced, NAME=WEIGHT, or a weight for each of the {} classes",
          count);
    }
    if (const std::string name = word.substr(0, equals); equals != std::string::npos) {
      if (index.contains(name)) number = index.at(name);
      if (!index.contains(name) && !(ParseWhole(name, number) && number >= 0 && number < count))
        throw BadInput("--class-weights names {}, but the classes are {}", Quoted(name),
                       classes.empty() ? fmt::format("0 to {}", count - 1) : Listed(classes));
    }
    if (!ParseWhole(std::string_view(word).substr(equals + 1), weights[number]))
      throw BadInput("in --class-weights, {} has no weight", Quoted(word));
  }
  return weights;
}

uint64_t FingerprintOf(const Labels& labels, const ClassNames& classes) {
  uint64_t print = 1;
  const auto add = [&](const void* bytes, size_t size) {
    print = print * 0x100000001b3 + AB_Crc32c(bytes, size);
  };
  labels.ForEachPart([&](const Tensor& part, int64_t /*first*/) {
    const Tensor floats = Converted(part, TF_FLOAT);
    add(floats.bytes().data(), floats.bytes().size());
  });
  for (const std::string& name : classes) add(name.data(), name.size());
  return print;
}

}  // namespace anabranch::data
