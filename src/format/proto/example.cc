//   Example   1: Features
//   Features  1, repeated: {1: name, 2: Feature}
//   Feature   one of 1: list of strings, 2: list of floats, 3: list of int64
//   list      1, repeated: the values. Numbers may be packed.
//
// Examples are parsed on every request to a model, so they are read in place, without messages.
#include "format/proto/example.h"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "format/bytes/wire.h"

namespace ab {
namespace {

constexpr int kFirst = 1;
constexpr int kEntryValue = 2;
constexpr std::array kListTypes = {DType::kString, DType::kFloat, DType::kInt64};

class ColumnBuilder {
 public:
  explicit ColumnBuilder(const FeatureSpec& spec) : spec_(spec) {}

  // Adds one example's Feature message, which is empty if the example lacks it.
  void Add(std::string_view feature) {
    bool present = false;
    for (const Field& list : Fields(feature)) {
      if (list.type != Field::Type::kBytes || list.number > std::ssize(kListTypes)) continue;
      const DType dtype = kListTypes[list.number - 1];
      Require(dtype == spec_.dtype, "the feature '{}' is {}, not {}", spec_.name, dtype,
              spec_.dtype);
      for (const Field& field : Fields(list.bytes)) {
        if (field.number == kFirst) AddValues(field);
      }
      present = true;
    }
    present_.push_back(present);
    splits_.push_back(std::ssize(strings_) + std::ssize(numbers_) / SizeOf(spec_.dtype));
  }

  FeatureColumn Finish() && {
    Tensor values(spec_.dtype, {splits_.back()});
    if (spec_.dtype == DType::kString) {
      std::copy(strings_.begin(), strings_.end(), values.data<String>());
    } else {
      numbers_.copy(reinterpret_cast<char*>(values.bytes()), numbers_.size());
    }
    return {std::move(values), std::move(splits_), std::move(present_)};
  }

 private:
  void AddValues(const Field& field) {
    const bool is_bytes = field.type == Field::Type::kBytes;
    if (spec_.dtype == DType::kString && is_bytes) {
      strings_.push_back(field.bytes);
    } else if (spec_.dtype == DType::kFloat && (is_bytes || field.type == Field::Type::kFixed32) &&
               field.bytes.size() % sizeof(float) == 0) {
      numbers_ += field.bytes;
    } else if (spec_.dtype == DType::kInt64 && is_bytes) {
      for (std::string_view rest = field.bytes; !rest.empty();) {
        AppendFixed(numbers_, TakeVarint(rest));
      }
    } else if (spec_.dtype == DType::kInt64 && field.type == Field::Type::kVarint) {
      AppendFixed(numbers_, field.varint);
    } else {
      throw InvalidArgument("the values of the feature '{}' are malformed", spec_.name);
    }
  }

  FeatureSpec spec_;
  std::string numbers_;  // As they will lie in the tensor.
  std::vector<std::string_view> strings_;
  std::vector<int64_t> splits_ = {0};
  std::vector<bool> present_;
};

// Sets each wanted name's Feature message. The last one counts, so that examples can be merged by
// joining their bytes.
void FindFeatures(std::string_view example,
                  std::unordered_map<std::string_view, std::string_view>& wanted) try {
  for (auto& [name, feature] : wanted) feature = {};
  for (const Field& features : Fields(example)) {
    if (!features.IsBytes(kFirst)) continue;
    for (const Field& entry : Fields(features.bytes)) {
      if (!entry.IsBytes(kFirst)) continue;
      const auto found = wanted.find(FindField(entry.bytes, kFirst));
      if (found != wanted.end()) found->second = FindField(entry.bytes, kEntryValue);
    }
  }
} catch (const Error& error) {
  throw error.Within("it is not a serialized tf.train.Example");
}

}  // namespace

std::vector<FeatureColumn> ReadFeatures(std::span<const String> examples,
                                        std::span<const FeatureSpec> specs) {
  std::unordered_map<std::string_view, std::string_view> wanted;
  std::vector<const std::string_view*> features;  // For each spec, its place in `wanted`.
  features.reserve(specs.size());
  for (const FeatureSpec& spec : specs) features.push_back(&wanted[spec.name]);
  std::vector<ColumnBuilder> builders(specs.begin(), specs.end());
  for (size_t example = 0; example < examples.size(); ++example) {
    try {
      FindFeatures(examples[example], wanted);
      for (size_t i = 0; i < builders.size(); ++i) builders[i].Add(*features[i]);
    } catch (const Error& error) {
      throw error.Within(fmt::format("example {}", example));
    }
  }
  std::vector<FeatureColumn> columns;
  columns.reserve(builders.size());
  for (ColumnBuilder& builder : builders) columns.push_back(std::move(builder).Finish());
  return columns;
}

}  // namespace ab
