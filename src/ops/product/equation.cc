#include "ops/product/equation.h"

#include <algorithm>
#include <string>

namespace ab {
namespace {

constexpr std::string_view kEllipsis = "...";

// One side of a comma or of the arrow.
struct Term {
  explicit Term(std::string_view text) : ellipsis(text.find(kEllipsis)), letters(text) {
    if (has_ellipsis()) letters.erase(ellipsis, kEllipsis.size());
    Require(letters.find_first_of(".,") == std::string::npos,
            "'{}' must consist of labels and at most one '...'", text);
  }

  bool has_ellipsis() const { return ellipsis != std::string_view::npos; }

  size_t ellipsis;  // How many letters come before it.
  std::string letters;
};

std::vector<Term> SplitTerms(std::string_view text) {
  std::vector<Term> terms;
  for (size_t comma = 0; (comma = text.find(',')) != std::string_view::npos;) {
    terms.emplace_back(text.substr(0, comma));
    text.remove_prefix(comma + 1);
  }
  terms.emplace_back(text);
  return terms;
}

// The dimensions that the term's ellipsis stands for.
Shape Elided(const Term& term, const Shape& shape, size_t input) {
  const int64_t count = shape.rank() - std::ssize(term.letters);
  Require(term.has_ellipsis() ? count >= 0 : count == 0,
          "input {} has the shape {}, but the equation gives it {} labels", input, shape,
          term.letters.size());
  if (count == 0) return {};
  return shape.Slice(static_cast<int>(term.ellipsis), static_cast<int>(term.ellipsis + count));
}

}  // namespace

Equation::Equation(std::string_view text, std::span<const Shape> shapes) {
  const size_t arrow = text.find("->");
  Require(arrow != std::string_view::npos && arrow == text.rfind("->"),
          "the equation '{}' must have exactly one '->'", text);
  const std::vector<Term> terms = SplitTerms(text.substr(0, arrow));
  const Term result(text.substr(arrow + 2));
  Require(terms.size() <= 2, "the equation '{}' must have one or two inputs", text);
  Require(terms.size() == shapes.size(), "the equation '{}' has {} inputs, but {} were given", text,
          terms.size(), shapes.size());

  // The ellipsis has the first labels, and the letters follow as they appear.
  Shape elided;
  for (size_t i = 0; i < terms.size(); ++i)
    elided = Broadcast(elided, Elided(terms[i], shapes[i], i));
  Require(elided.empty() || result.has_ellipsis(),
          "the output of '{}' needs a '...' for the dimensions {}", text, elided);
  sizes = elided;
  std::string letters;
  const auto labels_of = [&](const Term& term, int64_t num_elided) {
    Dims labels;
    for (const char letter : term.letters) labels.push_back(elided.rank() + letters.find(letter));
    for (int64_t i = 1; i <= num_elided; ++i) labels.insert(term.ellipsis, elided.rank() - i);
    return labels;
  };

  for (size_t i = 0; i < terms.size(); ++i) {
    for (const char letter : terms[i].letters) {
      if (letters.find(letter) == std::string::npos) letters += letter;
    }
    sizes.resize(elided.size() + letters.size(), kUnknown);
    const Dims& labels =
        inputs.emplace_back(labels_of(terms[i], shapes[i].rank() - std::ssize(terms[i].letters)));
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      if (labels[axis] < elided.rank()) continue;
      int64_t& size = sizes[labels[axis]];
      Require(Compatible(size, shapes[i][axis]), "in '{}', '{}' cannot be both {} and {}", text,
              letters[labels[axis] - elided.rank()], size, shapes[i][axis]);
      size = Merge(size, shapes[i][axis]);
    }
  }
  Require(result.letters.find_first_not_of(letters) == std::string::npos,
          "the output of '{}' has a label that no input has", text);
  output = labels_of(result, elided.rank());
}

Shape Equation::ShapeOf(const Dims& labels) const {
  Shape shape;
  for (const int64_t label : labels) shape.push_back(sizes[label]);
  return shape;
}

}  // namespace ab
