// What the ops on data sets share.
#pragma once

#include <string>

#include "dataset/function.h"
#include "framework/op.h"

namespace ab::dataset {

// Attributes that most of them have.
inline constexpr std::string_view kElementAttrs =
    "output_types: list(type) >= 1; output_shapes: list(shape) >= 1";
inline constexpr std::string_view kMetadataAttr = "metadata: string = ''";
inline constexpr std::string_view kUsualAttrs =
    "output_types: list(type) >= 1; output_shapes: list(shape) >= 1; metadata: string = ''";

// An op's inputs by their names, which its versions share where they do not share their places.
class Arguments {
 public:
  explicit Arguments(const Call& call) : call_(call) {}

  const Call& call() const { return call_; }
  const Attrs& attrs() const { return call_.attrs(); }

  // Fit to be kept. Empty if the op has no such input.
  Element List(std::string_view name) const;
  int64_t Int(std::string_view name) const { return List(name).at(0).ToInteger(); }
  // Throws INVALID_ARGUMENT if it is less than 1.
  int64_t Positive(std::string_view name) const;
  // An input or an attribute. False if the op has neither.
  bool Flag(std::string_view name) const;

  DatasetPtr Input() const { return DatasetIn(call_.input(0)); }
  BoundFunction Function(std::string_view attr) const {
    return {call_, attr, List("other_arguments")};
  }

 private:
  const Call& call_;
};

// Defines an op that gives a data set. `head` is its name and inputs, and it has both lists of
// attributes.
Op DefineDataset(std::string_view head, std::string_view own_attrs, std::string_view attrs,
                 Recipe (*make)(const Arguments&));

// The same for one whose first input is a data set. `inputs` are the others.
Op DefineStage(std::string_view name, std::string_view inputs, std::string_view own_attrs,
               std::string_view attrs, Recipe (*make)(const Arguments&));

// For shape rules: checks that all inputs but lists of values and names are scalars.
void RequireScalarArguments(const Inference& c);
// The rule of an op that gives an element.
void ElementShapes(Inference& c);
void SetElement(Call& call, Element element);
// For an op that gives a resource, and perhaps a `deleter` that only TensorFlow needs.
void SetHandle(Call& call, const ObjectPtr& resource);

}  // namespace ab::dataset
