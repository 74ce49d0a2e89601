#include "data/write/sink.h"

#include <algorithm>
#include "base/os/names.h"

namespace anabranch::data {

void Growth::Add(const Result& output) {
  const Shape shape = output.value.shape();
  if (!shape_) {
    shape_ = shape;
  } else if (!std::equal(shape.begin() + 1, shape.end(), shape_->begin() + 1, shape_->end())) {
    throw BadInput("the rows of '{}' differ in shape: {} after {}. Use --format jsonl.",
                   output.name, ToString(shape), ToString(*shape_));
  } else {
    shape_->front() += shape.front();
  }
}

std::string FileStem(std::string name) {
  std::ranges::replace_if(
      name,
      [](unsigned char c) {
        return c < ' ' || os::kNotInNames.find(static_cast<char>(c)) != std::string_view::npos;
      },
      '_');
  return name;
}

std::vector<Kept> LeadingColumns(const Results& results, const Notes& notes) {
  std::vector<Kept> columns = results.sidecar.kept;
  const bool has_files = !results.sidecar.files.empty();
  const auto is_taken = [&](const std::string& name) {
    const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
    return (has_files && name == "file") ||
           std::ranges::any_of(results.outputs, [&](const Result& output) {
             return name == output.name || (stem != name && stem == output.name + "_");
           });
  };
  for (Kept& column : columns) {
    if (!is_taken(column.name)) continue;
    notes.Say(fmt::format(
        "the kept column '{0}' is written as 'input_{0}', as an output has its name", column.name));
    column.name.insert(0, "input_");
  }
  if (has_files) {
    Kept& files = *columns.insert(columns.begin(), {"file"});
    for (const std::string& file : results.sidecar.files) files.cells.push_back({file});
  }
  return columns;
}

Shape RowShapeOf(const Result& output, int64_t rows) {
  Shape shape = output.value.shape();
  if (!output.has_rows) return shape;
  if (shape[0] == rows) return WithoutRows(shape);
  shape[0] /= rows;
  return shape;
}

}  // namespace anabranch::data
