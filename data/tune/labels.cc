#include "data/tune/labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "data/common/text.h"

namespace anabranch::data {

double NumberOfLabel(std::string_view label, NumberReader& reader) {
  if (IsMissing(label)) throw BadInput("the label is missing");
  const std::string_view number = reader.Read(label);
  double value = number == "true" ? 1 : 0;
  ParseWhole(number, value);
  return value;
}

void Labels::AddName(std::string_view name, const Sidecar& sidecar, int64_t row) {
  name = Trimmed(name);
  if (name.empty() || name.find_first_of("\r\n") != std::string_view::npos)
    throw BadInput("{}: the label is empty, or has several lines", sidecar.PlaceOf(row));
  auto found = ids_.find(name);
  if (found == ids_.end()) found = ids_.emplace(name, ids_.size()).first;
  id_of_row_.push_back(found->second);
}

void Labels::AddColumns(const Sidecar& sidecar) {
  const std::vector<Kept>& columns = sidecar.kept;
  const int64_t rows = std::ssize(columns[0].cells);
  const auto text = [&](const Kept& column, int64_t row) -> std::string_view {
    const Cell& cell = column.cells[row];
    return cell.is_literal && cell.text == "null" ? std::string_view() : cell.text;
  };
  if (reading_ != Reading::kNumbers && columns.size() == 1) {
    for (int64_t row = 0; row < rows; ++row) AddName(text(columns[0], row), sidecar, row);
    return;
  }
  std::vector<double> values;
  for (int64_t row = 0; row < rows; ++row) {
    try {
      for (const Kept& column : columns)
        values.push_back(NumberOfLabel(text(column, row), reader_));
    } catch (const Error& error) {
      throw BadInput("{}: as a label, {}", sidecar.PlaceOf(row), error.what());
    }
  }
  numbers_.Add({{"", Tensor::Of({rows, std::ssize(columns)}, values)}});
}

void Labels::Add(const Sidecar& sidecar, bool is_borrowed) {
  if (!sidecar.labels) {
    if (!sidecar.kept.empty()) return AddColumns(sidecar);
    if (sidecar.classes.empty()) {
      throw BadInput(
          "give --labels FILE or --label-column NAME, or a folder in which each image or "
          "sound lies in its class's sub-folder");
    }
    are_folders_ = true;
    for (int64_t row = 0; const std::string& name : sidecar.classes) AddName(name, sidecar, row++);
    return;
  }
  const Tensor& labels = *sidecar.labels;
  const bool is_one_a_row = labels.size() == labels.shape()[0];
  if (labels.dtype() == TF_STRING) {
    if (!is_one_a_row)
      throw BadInput("the labels are {}, but a row can have only one class's name",
                     ToString(labels));
    for (int64_t row = 0; const std::string& name : labels.strings()) AddName(name, sidecar, row++);
  } else if (reading_ == Reading::kNames && is_one_a_row) {
    const Tensor wide = Converted(labels, TF_DOUBLE);
    for (int64_t row = 0; const double label : wide.values<double>()) {
      if (label != std::floor(label)) throw BadInput("the label {} is no class's number", label);
      AddName(fmt::format("{}", label), sidecar, row++);
    }
  } else {
    numbers_.Add({{"", labels}}, is_borrowed);
  }
}

std::vector<std::string> Labels::names() const {
  std::vector<std::string> all;
  all.reserve(ids_.size());
  for (const auto& entry : ids_) all.push_back(entry.first);
  if (std::ranges::all_of(all, IsNumber))
    std::ranges::sort(all, {},
                      [](const std::string& name) { return std::strtod(name.c_str(), nullptr); });
  return all;
}

void Labels::SetValuesOfNames(const std::function<double(const std::string&)>& value_of) {
  value_of_id_.resize(ids_.size());
  for (const auto& [name, id] : ids_) value_of_id_[id] = value_of(name);
}

Tensor Labels::Gather(std::span<const int64_t> rows) const {
  if (ids_.empty()) return numbers_.Gather(rows).begin()->second;
  Tensor values = Tensor::Zeros(TF_FLOAT, {std::ssize(rows)});
  std::ranges::transform(rows, values.values<float>().begin(), [&](int64_t row) {
    return static_cast<float>(value_of_id_[id_of_row_[row]]);
  });
  return values;
}

void Labels::ForEachPart(const std::function<void(const Tensor&, int64_t)>& visit) const {
  const int64_t count = std::max(numbers_.rows(), std::ssize(id_of_row_));
  if (count == 0) return;
  constexpr int64_t kElementsAtATime = 1 << 18;
  const int64_t step =
      1 + kElementsAtATime / std::max<int64_t>(1, Gather(std::array{int64_t{0}}).size());
  std::vector<int64_t> rows;
  for (int64_t first = 0; first < count; first += step) {
    rows.resize(std::min(step, count - first));
    std::iota(rows.begin(), rows.end(), first);
    visit(Gather(rows), first);
  }
}

}  // namespace anabranch::data
