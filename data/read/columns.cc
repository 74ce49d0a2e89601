#include "data/read/columns.h"

#include <algorithm>
#include <numeric>

#include "base/os/names.h"
#include "data/common/text.h"
#include "data/read/fitting.h"
#include "data/read/numbers.h"

namespace anabranch::data {
namespace {

Columns ColumnsWhere(Names names, const auto& is_wanted) {
  Columns columns;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_wanted(names[i])) columns.push_back(i);
  }
  return columns;
}

std::string NamesAt(Names names, const Columns& columns) {
  std::vector<std::string> chosen;
  for (const size_t column : columns) chosen.push_back(names[column]);
  return Listed(chosen);
}

std::string AllNames(Names names) { return Listed({names.begin(), names.end()}); }

Columns ColumnsSpelledLike(const std::string& wanted, Names names) {
  Columns columns = ColumnsWhere(names, [&](const std::string& name) { return name == wanted; });
  const std::string plain = Normalized(wanted);
  if (columns.empty() && !plain.empty() && wanted.find_first_of("*?") == std::string::npos)
    columns =
        ColumnsWhere(names, [&](const std::string& name) { return Normalized(name) == plain; });
  if (columns.size() > 1) throw BadInput("there are two columns named {}", Quoted(wanted));
  return columns;
}

Columns NumberedLike(const TensorSpec& input, const Specs& inputs, Names names) {
  const std::string stem = Normalized(input.name);
  std::vector<std::pair<uint32_t, size_t>> numbered;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string name = Normalized(names[i]);
    uint32_t number = 0;
    if (name.starts_with(stem) && ParseWhole(std::string_view(name).substr(stem.size()), number) &&
        std::ranges::count(inputs, name,
                           [](const auto& other) { return Normalized(other.name); }) == 0)
      numbered.emplace_back(number, i);
  }
  std::ranges::sort(numbered);
  Columns columns;
  for (size_t i = 0; i < numbered.size(); ++i) {
    if (i > 0 && numbered[i].first == numbered[i - 1].first)
      throw BadInput("there are two columns named {}", Quoted(names[numbered[i].second]));
    columns.push_back(numbered[i].second);
  }
  return columns;
}

// "customer_id" and "CustomerID", but not "paid".
bool IsId(const std::string& name) {
  constexpr std::string_view kWhole[] = {"",    "unnamed0", "id",        "index", "idx",
                                         "row", "rowid",    "rownumber", "uuid",  "guid"};
  const std::string lower = Lowered(name);
  if (std::ranges::count(kWhole, Normalized(name)) != 0 || lower.starts_with("id_") ||
      name.starts_with("__index_level"))
    return true;
  if (name.size() < 3 || !lower.ends_with("id")) return false;
  const auto before = static_cast<unsigned char>(name[name.size() - 3]);
  return std::isalnum(before) == 0 || (std::islower(before) != 0 && name[name.size() - 2] == 'I');
}

bool IsLabel(const std::string& name) {
  constexpr std::string_view kLabels[] = {"label", "labels", "target", "class", "y"};
  return std::ranges::count(kLabels, Normalized(name)) != 0;
}

Columns AllColumnsFor(const TensorSpec& input, Names names, const SourceOptions& options) {
  if (const Columns labels = ColumnsWhere(names, IsLabel);
      input.name == "label" && labels.size() == 1)
    return labels;
  std::vector<bool> is_kept(names.size());
  for (const size_t column : KeptColumns(names, options)) is_kept[column] = true;
  Columns rest;
  Columns data;
  Columns doubtful;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_kept[i]) continue;
    rest.push_back(i);
    (IsId(names[i]) || IsLabel(names[i]) ? doubtful : data).push_back(i);
  }
  const auto fit = [&](size_t count) {
    return count > 0 && RowShapeFor(input, static_cast<int64_t>(count));
  };
  if (fit(data.size())) return data;
  // Beside an x, a y that is needed is a coordinate.
  const bool is_coordinate = doubtful.size() == 1 && Normalized(names[doubtful[0]]) == "y" &&
                             !ColumnsSpelledLike("x", names).empty();
  if (fit(rest.size()) && (data.empty() || is_coordinate)) return rest;
  if (names.size() == 1 && fit(1)) return {0};
  if (fit(rest.size()) || fit(names.size())) {
    throw BadInput(
        "the columns make a row of '{0}' ({1}) only with {2}, which seems to be no feature. If it "
        "is one, add --column '{0}=*'. If not, a feature is missing.",
        input.name, ToString(input),
        NamesAt(names, fit(rest.size()) ? doubtful : KeptColumns(names, options)));
  }
  throw BadInput(
      "there are {0} columns, which do not make a row of '{1}' ({2}). Choose its columns with "
      "--column {1}=NAME,..., set the others aside with --keep, or name them {1}_0, {1}_1 and so "
      "on. They are: {3}.",
      names.size(), input.name, ToString(input), AllNames(names));
}

}  // namespace

std::string Normalized(std::string_view name) {
  std::string plain = Lowered(Trimmed(name));
  std::erase_if(plain, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; });
  return plain;
}

Columns ColumnsMatching(const std::string& pattern, Names names) {
  Columns columns = ColumnsSpelledLike(pattern, names);
  for (const bool ignores_case : {false, true}) {
    if (!columns.empty()) break;
    columns = ColumnsWhere(names, [&](const std::string& name) {
      return os::MatchesPattern(pattern, name, ignores_case);
    });
  }
  return columns;
}

std::vector<Columns> NamedColumns(const Specs& inputs, Names names, const SourceOptions& options) {
  std::vector<Columns> all;
  for (const TensorSpec& input : inputs) {
    Columns& columns = all.emplace_back();
    if (const auto chosen = options.columns.find(input.name); chosen != options.columns.end()) {
      for (const std::string& pattern : chosen->second)
        std::ranges::copy(ColumnsMatching(pattern, names), std::back_inserter(columns));
      continue;
    }
    columns = ColumnsSpelledLike(input.name, names);
    if (columns.empty()) columns = NumberedLike(input, inputs, names);
  }
  return all;
}

Columns KeptColumns(Names names, const SourceOptions& options) {
  Columns columns;
  std::vector<bool> is_kept(names.size());
  for (const std::string& pattern : options.keep) {
    for (const size_t column : ColumnsMatching(pattern, names)) {
      if (!is_kept[column]) columns.push_back(column);
      is_kept[column] = true;
    }
  }
  return columns;
}

void RequireKept(const Sidecar& sidecar, const std::vector<std::string>& patterns,
                 std::string_view option) {
  std::vector<std::string> names;
  names.reserve(sidecar.kept.size());
  for (const Kept& column : sidecar.kept) names.push_back(column.name);
  for (const std::string& pattern : patterns) {
    if (ColumnsMatching(pattern, names).empty())
      throw BadInput("{} names {}, but the input has no such column", option, Quoted(pattern));
  }
}

std::vector<Columns> ChooseColumns(const Specs& inputs, Names names, bool are_flat,
                                   const SourceOptions& options) {
  std::vector<Columns> all = NamedColumns(inputs, names, options);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto chosen = options.columns.find(inputs[i].name);
    // Of several inputs, one may have its columns in another file.
    if (chosen == options.columns.end() || (all[i].empty() && inputs.size() > 1)) continue;
    for (const std::string& pattern : chosen->second) {
      if (ColumnsMatching(pattern, names).empty())
        throw BadInput("--column names {}, but the columns are: {}.", Quoted(pattern),
                       AllNames(names));
    }
  }
  // The column x of x, y and z is not the whole of an input x.
  if (inputs.size() == 1 && !options.columns.contains(inputs[0].name) &&
      (all[0].empty() || (are_flat && !RowShapeFor(inputs[0], std::ssize(all[0])))))
    all[0] = AllColumnsFor(inputs[0], names, options);
  for (size_t i = 0; are_flat && i < inputs.size(); ++i) {
    if (!all[i].empty() && !RowShapeFor(inputs[i], std::ssize(all[i])))
      throw BadInput(
          "{} columns are for '{}', which do not make a row of {}. Choose them with --column.",
          all[i].size(), inputs[i].name, ToString(inputs[i]));
  }
  if (std::ranges::all_of(all, &Columns::empty)) {
    throw BadInput(
        "no column is named after an input. The inputs are: {}. The columns are: {}. Pair them "
        "with --column INPUT=COLUMN.",
        NamesOf(inputs), AllNames(names));
  }
  return all;
}

const std::string* FillerOf(const std::string& column, const TensorSpec& input, bool are_all_texts,
                            const SourceOptions& options) {
  const std::string* usual = nullptr;
  for (const auto& [pattern, value] : options.missing) {
    if (pattern.empty()) {
      if (input.dtype != TF_STRING || are_all_texts) usual = &value;
    } else if (pattern == input.name || !ColumnsMatching(pattern, {&column, 1}).empty()) {
      return &value;
    }
  }
  return usual;
}

}  // namespace anabranch::data
