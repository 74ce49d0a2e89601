#include "framework/confinement.h"

namespace ab {
namespace {

constexpr std::string_view kFolderAttr = "_confined_to";
// Always false. Workers of the first release expect it.
constexpr std::string_view kMayWriteAttr = "_may_write";

}  // namespace

FileAccess::Rule RestrictedTo(std::string folder) {
  return {std::move(folder), false,
          "The model is restricted. If you trust it, load it with --trust, trust=True or without "
          "AB_ModelOptionsSetRestricted."};
}

InstancePtr Confined(InstancePtr instance, const std::string& folder) {
  // An op that is still there after its expansion holds functions, which may use files.
  const OpDef* op = instance->op;
  if (op == nullptr || !(op->uses_files || op->expand != nullptr)) return instance;
  auto confined = std::make_shared<OpInstance>(*instance);
  confined->attrs.Set(kFolderAttr, folder);
  confined->attrs.Set(kMayWriteAttr, false);
  return confined;
}

FileAccess WithinConfinement(const OpInstance& instance, const FileAccess& access) {
  if (!instance.attrs.Has(kFolderAttr)) return access;
  return access.Narrowed(RestrictedTo(instance.attrs.GetString(kFolderAttr)));
}

}  // namespace ab
