#pragma once

#include <string>

#include "framework/op.h"

namespace ab {

// Defines both forms of an op on a table or a queue, as `fill` describes them: TF1's, whose handle
// is a reference to a string, and V2, whose handle is a resource. At run time both are resources.
// "$" in `signature` stands for the handle's type.
inline Op DefineBothForms(std::string_view name, std::string_view signature, Effect effect,
                          FunctionRef<void(Op)> fill) {
  const auto define = [&](std::string_view suffix, std::string_view handle) {
    std::string text(signature);
    text.replace(text.find('$'), 1, handle);
    const Op op = Define(fmt::format("{}{}{}", name, suffix, text));
    fill(op);
    return op;
  };
  // TensorFlow calls an op stateful if it makes a handle, or takes a resource.
  const Op old_form = define("", "ref string").HasEffect(effect);
  if (signature.starts_with("()")) old_form.Stateful(effect);
  return define("V2", "resource").Stateful(effect);
}

}  // namespace ab
