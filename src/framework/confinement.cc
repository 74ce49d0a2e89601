#include "framework/confinement.h"

#include <algorithm>

#include "base/file.h"

namespace ab {
namespace {

constexpr std::string_view kFolderAttr = "_confined_to";
constexpr std::string_view kMayWriteAttr = "_may_write";

}  // namespace

InstancePtr Confined(InstancePtr instance, const std::string& folder, bool may_write) {
  if (std::ranges::count(instance->input_types, DType::kString) == 0) return instance;
  auto confined = std::make_shared<OpInstance>(*instance);
  confined->attrs.Set(kFolderAttr, folder);
  confined->attrs.Set(kMayWriteAttr, may_write);
  return confined;
}

Kernel WithConfinement(const OpInstance& instance, Kernel kernel) {
  if (!kernel || !instance.attrs.Has(kFolderAttr)) return kernel;
  FileAccess access{instance.attrs.GetString(kFolderAttr), instance.attrs.GetBool(kMayWriteAttr),
                    "The model is restricted. If you trust it, load it with --trust, trust=True or "
                    "without AB_ModelOptionsSetRestricted."};
  return [access = std::move(access), kernel = std::move(kernel)](Call& call) {
    const ScopedFileAccess scope(&access);
    kernel(call);
  };
}

}  // namespace ab
