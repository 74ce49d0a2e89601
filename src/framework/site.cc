#include "framework/site.h"

#include <algorithm>

#include "base/limits.h"

namespace ab {
namespace {

// Ends a shape rule that asked for more than is known.
struct Undecided : std::exception {};

}  // namespace

const Shape& Site::shape(int input) const {
  if (!partial_shape(input).has_rank()) throw Undecided();
  return partial_shape(input);
}

Shape Site::shape(int input, int rank) const {
  const Shape& given = partial_shape(input);
  if (!given.has_rank()) return Shape::OfRank(rank);
  if (given.rank() != rank) {
    throw InvalidArgument("'{}' must {}, but its shape is {}", input_name(input),
                          rank == 0 ? "be a scalar" : fmt::format("have rank {}", rank), given);
  }
  return given;
}

const Shape& Site::shape_of_rank_at_least(int input, int rank) const {
  const Shape& given = shape(input);
  if (given.rank() < rank) {
    throw InvalidArgument("'{}' must have rank {} or more, but its shape is {}", input_name(input),
                          rank, given);
  }
  return given;
}

bool Site::shapes_are_complete() const {
  return std::ranges::all_of(inputs_, [](const Fact* fact) { return fact->shape.is_complete(); });
}

const Tensor& Site::value(int input) const {
  if (!instance_.const_inputs[input]) {
    throw Internal("the input '{}' must be marked const in the op's definition", input_name(input));
  }
  if (constant(input) == nullptr) throw Undecided();
  return *constant(input);
}

Shape Site::ValueAsShape(int input) const {
  const int64_t rank = shape(input, 1)[0];
  Require(rank <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank, rank);
  if (constant(input) == nullptr && instance_.const_inputs[input]) {
    return rank == kUnknown ? Shape::UnknownRank() : Shape::OfRank(static_cast<int>(rank));
  }
  const Dims sizes = Ints(input);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; })) {
    throw InvalidArgument("'{}' is {}, but no size may be negative", input_name(input), sizes);
  }
  return Shape(sizes);
}

const Contents& Site::contents(int input) const {
  static const Contents unknown;
  return inputs_[input]->contents ? *inputs_[input]->contents : unknown;
}

const std::string& Site::input_name(int input) const {
  const std::vector<Parameter>& parameters = instance_.op->signature().inputs;
  for (const Parameter& parameter : parameters) {
    input -= CountOf(parameter, attrs());
    if (input < 0) return parameter.name;
  }
  return parameters.back().name;
}

void Inference::SetConstant(int output, const Tensor& value) {
  Require(value.dtype() == output_dtype(output), "the value is {}, but the output must be {}",
          value.dtype(), output_dtype(output));
  SetShape(output, value.shape());
  result_.outputs[output].value = value;
}

void Inference::SetView(int output, const Shape& shape, int input, int64_t offset) {
  SetShape(output, shape);
  if (!shape.is_complete() || !partial_shape(input).is_complete()) return;
  result_.views.resize(result_.outputs.size());
  result_.views[output] = {input, offset};
}

void Inference::Forward(int output, int input) {
  result_.outputs[output] = fact(input);
  SetView(output, partial_shape(input), input);
}

void Inference::SetContents(int output, const Contents& contents) {
  result_.outputs[output].contents = std::make_shared<const Contents>(contents);
}

Inferred Infer(const OpInstance& instance, std::span<const Fact* const> inputs) {
  Inferred result{std::vector<Fact>(instance.output_types.size())};
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    result.outputs[i].dtype = RuntimeType(instance.output_types[i]);
  }
  try {
    Inference inference(instance, inputs, result);
    if (instance.op->infer) instance.op->infer(inference);
    for (const Fact& output : result.outputs) {
      Require(output.shape.rank() <= kMaxRank, "a tensor has at most {} dimensions", kMaxRank);
      Require(std::ranges::all_of(output.shape, [](int64_t dim) { return dim >= kUnknown; }),
              "an output would have the shape {}", output.shape);
      output.shape.num_elements();  // Refuses a size that overflows.
    }
  } catch (const Undecided&) {
    result.views.clear();
  } catch (const Error& error) {
    throw error.Within(instance.Describe());
  }
  if (std::ranges::any_of(result.views, [](const View& view) { return view.input < 0; })) {
    result.views.clear();
  }
  return result;
}

}  // namespace ab
