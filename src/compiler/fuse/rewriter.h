// What fusions share: finding steps, and replacing them.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/program.h"
#include "framework/precision.h"

namespace ab::fuse {

// A view of a pruned program. A fusion replaces the last step of a group; the others then have no
// reader, and are pruned. Nothing changes until Commit, so all lookups see the old steps.
// Steps that are targets or have effects are invisible, and so never fused.
class Rewriter {
 public:
  explicit Rewriter(Program& program, Precision precision = Precision::kFloat32);

  Precision precision() const { return precision_; }

  // The visible steps, in order.
  const std::vector<const Step*>& steps() const { return visible_; }

  // Valid until a value is added.
  const Fact& fact(ValueId value) const { return program_.values[value]; }
  Shape shape(ValueId value) const { return fact(value).shape; }

  // The step that sets the value as its first output; with `op`, only if it is that op.
  const Step* Producer(ValueId value) const;
  const Step* Producer(ValueId value, std::string_view op) const;
  // The one step that reads the value, if nothing else needs it and the step is not replaced.
  const Step* OnlyReader(ValueId value) const;
  int ReaderCount(ValueId value) const { return reader_counts_[value]; }
  const SmallVector<const Step*, 2>& Readers(ValueId value) const { return readers_[value]; }
  bool IsReplaced(const Step& step) const { return replacements_.contains(&step); }

  // The value, if it is a float constant of one element.
  std::optional<float> Scalar(ValueId value) const;
  // The elements of a value of an integer type, if it is a constant.
  std::optional<Dims> Integers(ValueId value) const;
  // Whether the step only gives all its input's elements another shape.
  bool IsReshape(const Step& step) const;

  // New values, and the steps that make them. Those are placed by the next Replace.
  ValueId Constant(const Tensor& tensor) { return program_.AddConstant(tensor); }
  ValueId Sizes(const Dims& sizes);  // A constant vector of int64.
  ValueId Emit(std::string_view op, const Values& inputs, Attrs attrs, const std::string& name);
  ValueId Reshape(ValueId value, const Shape& shape);

  // The first output of `step` is now `value`, the last one emitted, reshaped if need be.
  void Replace(const Step& step, ValueId value);
  // Whatever reads the first output of `step` reads `value` instead, which has its shape.
  void Forward(const Step& step, ValueId value);
  // Puts what was emitted in front of `step`, which stays.
  void InsertBefore(const Step& step);

  // Applies the changes and prunes. True if there were any; the rewriter must then not be used
  // again.
  bool Commit();

 private:
  std::vector<Step> TakeEmitted(const Step& place);

  Program& program_;
  Precision precision_;
  std::vector<const Step*> visible_;
  std::vector<const Step*> producers_;
  std::vector<SmallVector<const Step*, 2>> readers_;  // The visible ones.
  std::vector<int> reader_counts_;                    // All uses, as an output too.
  std::vector<Step> emitted_;
  std::map<const Step*, std::vector<Step>> replacements_;
  std::map<const Step*, std::vector<Step>> insertions_;
  std::map<ValueId, ValueId> forwards_;
};

bool IsAdd(const Step& step);

// The attributes that make a fused op do what the step does, if it is an activation.
Attrs AsActivation(const Step& step);

// Of a step with two inputs, the one that is not `known`.
ValueId OtherInput(const Step& step, ValueId known);

// Whether a constant that a model wrote, perhaps with few digits, means `exact`.
bool Near(double constant, double exact);

// A constant times some values: how Mul, Neg and division by a constant are seen, in whatever order
// a library wrote them. It reaches only through values that have no other reader.
struct Product {
  double coefficient = 1;
  Values factors{};

  bool Is(double wanted_coefficient, ValueId only_factor) const {
    return factors.size() == 1 && factors[0] == only_factor &&
           Near(coefficient, wanted_coefficient);
  }
};
Product ProductOf(const Rewriter& rewriter, ValueId value);
// The same for a step's output, however many readers that has.
Product ProductOf(const Rewriter& rewriter, const Step& step);

}  // namespace ab::fuse
