#pragma once

#include <functional>
#include <map>
#include <string>

#include "data/common/batch.h"
#include "data/read/numbers.h"
#include "data/tune/row_store.h"

namespace anabranch::data {

// What the model should give for each row: numbers, or the names of classes.
class Labels {
 public:
  enum class Reading : uint8_t {
    kNumbers,  // A table's cells are numbers.
    kEither,   // They are names until all have been seen.
    kNames     // So are a file's numbers, where a row has one.
  };

  explicit Labels(Reading reading) : reading_(reading) {}

  // Takes the sidecar's labels, or else its kept columns, or else its classes.
  void Add(const Sidecar& sidecar, bool is_borrowed);

  // Each once, and sorted: by value if all look like numbers. Empty if the labels are numbers.
  std::vector<std::string> names() const;
  bool are_folders() const { return are_folders_; }
  void SetValuesOfNames(const std::function<double(const std::string&)>& value_of);

  Tensor Gather(std::span<const int64_t> rows) const;
  // In order, with the number of each part's first row.
  void ForEachPart(const std::function<void(const Tensor&, int64_t)>& visit) const;

 private:
  void AddName(std::string_view name, const Sidecar& sidecar, int64_t row);
  void AddColumns(const Sidecar& sidecar);

  Reading reading_;
  NumberReader reader_;
  RowStore numbers_;
  std::map<std::string, uint32_t, std::less<>> ids_;
  std::vector<uint32_t> id_of_row_;
  std::vector<double> value_of_id_;
  bool are_folders_ = false;
};

// What a label such as "3", "0,5" or "true" stands for. Throws a bare message.
double NumberOfLabel(std::string_view label, NumberReader& reader);

}  // namespace anabranch::data
