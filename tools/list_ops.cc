// Prints docs/ops.md from the registry.
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "framework/op_def.h"

namespace ab {
namespace {

// The types that the op's main type attribute allows, with whole groups under their names.
std::string TypesOf(const Signature& signature) {
  const AttrSpec* attr = signature.FindAttr("T");
  if (attr == nullptr) attr = signature.FindAttr("dtype");
  if (attr == nullptr) return "";
  if (attr->allowed_types.empty()) return "any";
  const std::pair<std::string_view, DTypeSet> groups[] = {{"floating", kFloating},
                                                          {"integer", kInteger},
                                                          {"complex", kComplex},
                                                          {"quantized", kQuantized}};
  std::vector<DType> rest = attr->allowed_types;
  std::vector<std::string> names;
  for (const auto& [name, group] : groups) {
    const auto is_member = [set = group](DType type) { return set.contains(type); };
    int size = 0;
    for (int type = 0; type < kNumDTypes; ++type) size += is_member(DType{type}) ? 1 : 0;
    if (std::ranges::count_if(rest, is_member) != size) continue;
    std::erase_if(rest, is_member);
    names.emplace_back(name);
  }
  for (const DType type : rest) names.push_back(ToString(type));
  return Join(names);
}

void PrintOps() {
  std::vector<const OpDef*> ops = AllOps();
  std::erase_if(ops, [](const OpDef* op) { return op->name().starts_with('_'); });
  fmt::print(
      "# Ops\n\n"
      "`anabranch inspect MODEL` names the ops that a model needs and this list lacks. Such a "
      "model\n"
      "loads, and only a run that needs one of them fails, with UNIMPLEMENTED.\n\n"
      "These {} ops have TensorFlow 2.19's inputs, outputs and attributes. The types are those "
      "that\n"
      "`T` or `dtype` allows; one for which TensorFlow has no CPU kernel may be UNIMPLEMENTED "
      "here\n"
      "too. [migrating.md](migrating.md) lists the differences. `make docs` writes this page.\n\n"
      "| Op | Types |\n|---|---|\n",
      ops.size());
  for (const OpDef* op : ops) fmt::print("| {} | {} |\n", op->name(), TypesOf(op->signature()));
}

}  // namespace
}  // namespace ab

int main() { ab::PrintOps(); }
