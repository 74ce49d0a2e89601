// An input's gradient is the einsum of the output's gradient with the other input.
#include "ops/product/einsum_gradient.h"

namespace ab {
namespace {

constexpr std::string_view kDots = "...";

bool HasDots(std::string_view term) { return term.find(kDots) != std::string_view::npos; }

Symbol EinsumOf(const Symbols& inputs, const std::string& from, const std::string& to) {
  return from == to && inputs.size() == 1
             ? inputs[0]
             : Emit("Einsum", inputs, {{"equation", from + "->" + to}});
}

// `known` are the gradient and the other input, and `terms` their part of the equation. It works
// with the ellipsis in front, where broadcasting expects it.
Symbol GradientOfOperand(const Symbol& x, const std::string& term, const Symbols& known,
                         const std::string& terms) {
  std::string labels;
  std::string shared;
  for (const char label : term) {
    if (label == '.' || labels.find(label) != std::string::npos) continue;
    labels += label;
    if (terms.find(label) != std::string::npos) shared += label;
  }
  const std::string fronted = std::string(HasDots(term) ? kDots : "") + labels;
  const Symbol like = EinsumOf({x}, term, fronted);
  Symbol gradient = EinsumOf(known, terms, std::string(HasDots(terms) ? kDots : "") + shared);
  // A label that only this input has was summed over.
  for (int i = 1; i <= std::ssize(labels); ++i) {
    if (shared.find(labels[labels.size() - i]) == std::string::npos) {
      gradient = Emit("ExpandDims", {gradient, Symbol::Int(-i)});
    }
  }
  if (shared != labels) gradient = gradient + like.Zeros();
  return EinsumOf({gradient.SummedLike(like)}, fronted, term);
}

}  // namespace

Symbols EinsumGradient(const Backward& b) {
  std::string equation = b.attrs().GetString("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const size_t comma = equation.find(',');
  Require(arrow != std::string::npos && (comma < arrow) == (b.num_inputs() == 2),
          "'{}' is no equation for {} inputs", equation, b.num_inputs());
  const std::string output = equation.substr(arrow + 2);
  const std::string first = equation.substr(0, std::min(comma, arrow));
  if (b.num_inputs() == 1) return {GradientOfOperand(b.x(), first, {b.dy()}, output)};
  const std::string second = equation.substr(comma + 1, arrow - comma - 1);
  return {GradientOfOperand(b.x(0), first, {b.dy(), b.x(1).Conjugate()}, output + "," + second),
          GradientOfOperand(b.x(1), second, {b.x(0).Conjugate(), b.dy()}, first + "," + output)};
}

}  // namespace ab
