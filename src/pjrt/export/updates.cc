// The new values of variables, as ops/training/apply.cc computes them.
#include "pjrt/export/rules.h"

namespace ab::pjrt {

Rules UpdateRules() {
  Rules rules;
  rules["AssignAddVariableOp"] = [](const Use& c) { return c.x() + c.x(1); };
  rules["AssignSubVariableOp"] = [](const Use& c) { return c.x() - c.x(1); };
  rules["ResourceApplyGradientDescent"] = [](const Use& c) { return c.x() - c.x(1) * c.x(2); };
  rules["ResourceApplyKerasMomentum"] = [](const Use& c) {
    const Term descent = c.x(2) * c.x(3);
    const Term momentum = c.x(4);
    const Term velocity = c.x(1) * momentum - descent;
    return Terms{
        c.x() + (c.attrs().GetBool("use_nesterov") ? velocity * momentum - descent : velocity),
        velocity};
  };
  rules["ResourceApplyAdam"] = [](const Use& c) {
    const Term rate = c.x(5) * Unary("sqrt", 1 - c.x(4)) / (1 - c.x(3));
    const Term beta1 = c.x(6);
    const Term g = c.x(9);
    const Term m = c.x(1) + (g - c.x(1)) * (1 - beta1);
    const Term v = c.x(2) + (g * g - c.x(2)) * (1 - c.x(7));
    const Term direction = c.attrs().GetBool("use_nesterov") ? g * (1 - beta1) + beta1 * m : m;
    return Terms{c.x() - rate * direction / (Unary("sqrt", v) + c.x(8)), m, v};
  };
  return rules;
}

}  // namespace ab::pjrt
