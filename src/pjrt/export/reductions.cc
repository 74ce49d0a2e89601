#include <algorithm>
#include <set>

#include "pjrt/export/rules.h"

namespace ab::pjrt {
namespace {

Term ReduceAsAsked(std::string_view op, const Use& c) {
  std::set<int64_t> distinct;
  for (const int64_t axis : c.Known(1).ToIntegers())
    distinct.insert(CheckedAxis(axis, c.shape(0).rank()));
  Dims axes;
  for (const int64_t axis : distinct) axes.push_back(axis);
  return Reshape(Reduce(op, c.x(), axes), c.output_shape(0));
}

Term ReduceKeeping(std::string_view op, const Term& x, int axis) {
  Shape shape = x.shape;
  shape[axis] = 1;
  return Reshape(Reduce(op, x, {axis}), shape);
}

Term FirstExtreme(std::string_view op, const Use& c) {
  RequireCase(c.dtype(0) != DType::kBool, "the extreme of bools");
  const Term x = c.x();
  const int axis = CheckedAxis(c.Known(1).ToInteger(), x.rank());
  const Term is_it =
      Binary("or", Compare("EQ", x, ReduceKeeping(op, x, axis)), Compare("NE", x, x));
  const Term places = Iota(c.writer(), DType::kInt64, x.shape, axis);
  return Convert(
      Reduce("minimum", Select(is_it, places, static_cast<double>(x.shape[axis])), {axis}),
      c.output_dtype(0));
}

Term Scan(std::string_view op, const Use& c) {
  Term x = c.x();
  const int axis = CheckedAxis(c.Known(1).ToInteger(), x.rank());
  Sliding window{Dims(x.rank(), 1), Dims(x.rank(), 1), Dims(x.rank()), Dims(x.rank())};
  int64_t& behind = (c.attrs().GetBool("reverse") ? window.after : window.before)[axis];
  int64_t& ahead = (c.attrs().GetBool("reverse") ? window.before : window.after)[axis];
  if (c.attrs().GetBool("exclusive")) {
    behind = 1;
    ahead = -1;
    x = Pad(x, NeutralOf(op, x), window.before, window.after);
  }
  window.taps[axis] = x.shape[axis];
  behind = x.shape[axis] - 1;
  ahead = 0;
  return ReduceWindow(op, x, window);
}

Term BelowPeak(const Term& x) { return x - ReduceKeeping("maximum", x, x.rank() - 1); }

Term LogSoftmax(const Term& x) {
  const Term below = BelowPeak(x);
  return below - Unary("log", ReduceKeeping("add", Unary("exponential", below), x.rank() - 1));
}

Terms CrossEntropy(const Term& logits, const Term& labels) {
  const Term logs = LogSoftmax(BroadcastTo(logits, Broadcast(logits.shape, labels.shape)));
  const Term terms = Select(Compare("EQ", labels, 0), 0, labels * logs);
  return {Unary("negate", Reduce("add", terms, {1})), Unary("exponential", logs) - labels};
}

}  // namespace

Rules ReductionRules() {
  Rules rules;
  for (const auto& [name, op] :
       std::initializer_list<std::pair<std::string_view, std::string_view>>{{"Sum", "add"},
                                                                            {"Prod", "multiply"},
                                                                            {"Max", "maximum"},
                                                                            {"Min", "minimum"},
                                                                            {"All", "and"},
                                                                            {"Any", "or"}})
    rules[name] = [op](const Use& c) { return ReduceAsAsked(op, c); };
  rules["Mean"] = [](const Use& c) {
    RequireCase(kFloating.contains(c.dtype(0)), "a mean of integers");
    const auto count = [](const Shape& shape) { return static_cast<double>(shape.num_elements()); };
    return ReduceAsAsked("add", c) / (count(c.shape(0)) / count(c.output_shape(0)));
  };
  rules["ArgMax"] = [](const Use& c) { return FirstExtreme("maximum", c); };
  rules["ArgMin"] = [](const Use& c) { return FirstExtreme("minimum", c); };
  rules["Cumsum"] = [](const Use& c) { return Scan("add", c); };
  rules["Cumprod"] = [](const Use& c) { return Scan("multiply", c); };
  rules["BiasAddGrad"] = [](const Use& c) {
    Dims axes = Ascending(c.shape(0).rank());
    axes.erase(c.attrs().GetString("data_format") == "NCHW" ? 1 : axes.size() - 1);
    return Reduce("add", c.x(), axes);
  };
  rules["Softmax"] = [](const Use& c) {
    const Term terms = Unary("exponential", BelowPeak(c.x()));
    return terms / ReduceKeeping("add", terms, terms.rank() - 1);
  };
  rules["LogSoftmax"] = [](const Use& c) { return LogSoftmax(c.x()); };
  rules["SoftmaxCrossEntropyWithLogits"] = [](const Use& c) { return CrossEntropy(c.x(), c.x(1)); };
  rules["SparseSoftmaxCrossEntropyWithLogits"] = [](const Use& c) {
    const Term labels = BroadcastTo(c.x(1), c.shape(0), {0});
    const Term is_label = Compare("EQ", labels, Iota(c.writer(), labels.dtype, labels.shape, 1));
    c.Check(Reduce("or", is_label, {1}), "a label is not the number of a class");
    return CrossEntropy(c.x(), Convert(is_label, c.x().dtype));
  };
  return rules;
}

}  // namespace ab::pjrt
