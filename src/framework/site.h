// What an op's shape rule and its preparation see.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "framework/fact.h"
#include "framework/instance.h"

namespace ab {

// An output whose elements are a run of an input's.
struct View {
  int input = -1;      // -1: the output is no view.
  int64_t offset = 0;  // In the input's elements.
};

// What a shape rule found.
struct Inferred {
  std::vector<Fact> outputs;
  // One for each output if all are views; otherwise empty. Sound only for complete shapes.
  std::vector<View> views{};
};

// An op at one place in a program, with what is known there about its inputs and outputs.
// Inputs are numbered with lists spread out.
//
// A preparation sees complete input shapes and the value of every `const` input. A shape rule may
// see less, because it also runs while a graph is built. It is written for known ranks and values:
// shape(i) and value(i) end the rule if theirs is unknown, and what it has set by then stands. It
// does have to allow for dimensions that are kUnknown.
class Site {
 public:
  Site(const OpInstance& instance, std::span<const Fact* const> inputs,
       std::span<const Fact> outputs)
      : instance_(instance), inputs_(inputs), outputs_(outputs) {}

  const OpInstance& instance() const { return instance_; }
  const Attrs& attrs() const { return instance_.attrs; }
  int num_inputs() const { return static_cast<int>(inputs_.size()); }
  int num_outputs() const { return static_cast<int>(outputs_.size()); }

  // Prefer these to the attribute T, which still says half when the kernel is given floats.
  DType dtype(int input) const { return inputs_[input]->dtype; }
  DType output_dtype(int output) const { return outputs_[output].dtype; }

  const Fact& fact(int input) const { return *inputs_[input]; }
  const Shape& output_shape(int output) const { return outputs_[output].shape; }

  // Of known rank.
  const Shape& shape(int input) const;
  // Throws INVALID_ARGUMENT unless the input has this rank. An unknown rank is taken to be it.
  Shape shape(int input, int rank) const;
  // Throws INVALID_ARGUMENT if the rank is lower.
  const Shape& shape_of_rank_at_least(int input, int rank) const;
  // As far as it is known.
  const Shape& partial_shape(int input) const { return inputs_[input]->shape; }
  bool shapes_are_complete() const;

  // Of an input marked `const`.
  const Tensor& value(int input) const;
  int64_t Int(int input) const { return value(input).ToInteger(); }
  Dims Ints(int input) const { return value(input).ToIntegers(); }
  // A `const` vector of sizes, as a shape, as far as it is known. Refuses negative sizes.
  Shape ValueAsShape(int input) const;

  // Any input's value if it is the same on every run, as weights are; otherwise null.
  const Tensor* constant(int input) const {
    return inputs_[input]->value ? &inputs_[input]->value : nullptr;
  }

  // What a resource or a list holds, as far as it is known. Kernels must not rely on it.
  const Contents& contents(int input) const;

  // The input's name in the signature, for messages.
  const std::string& input_name(int input) const;

 private:
  const OpInstance& instance_;
  std::span<const Fact* const> inputs_;
  std::span<const Fact> outputs_;
};

// A Site whose outputs are still to be described. They start with their dtypes and nothing else.
class Inference : public Site {
 public:
  Inference(const OpInstance& instance, std::span<const Fact* const> inputs, Inferred& result)
      : Site(instance, inputs, result.outputs), result_(result) {}

  void SetShape(int output, const Shape& shape) { result_.outputs[output].shape = shape; }

  // The output is known already, as a Shape op's is from its input's shape. If all outputs are,
  // no kernel runs.
  void SetConstant(int output, const Tensor& value);

  // The output, of this shape, is the input's elements from `offset` on. If all outputs are views,
  // no kernel runs and nothing is copied. With incomplete shapes this only sets the shape.
  void SetView(int output, const Shape& shape, int input = 0, int64_t offset = 0);

  // The output is the input itself, with all that is known about it.
  void Forward(int output, int input);

  void SetContents(int output, const Contents& contents);

 private:
  Inferred& result_;
};

// Runs the op's shape rule. Throws what the rule throws, with the node named.
Inferred Infer(const OpInstance& instance, std::span<const Fact* const> inputs);

}  // namespace ab
