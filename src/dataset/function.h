// The functions that data sets call. Each is lowered with the op that names it, so a data set needs
// no library, and outlives the graph or the context that it came from.
#pragma once

#include <memory>

#include "dataset/dataset.h"

namespace ab::dataset {

// For Op::Expand: leaves the op in its place, with a program for each function that it names.
void LowerFunctions(Expansion& expansion);

class LoweredFunction;

// It runs with the permissions of the op that bound it, and within the time of whoever calls it.
class BoundFunction {
 public:
  // The function in an attribute of the op. `captured` are its last arguments.
  BoundFunction(const Call& call, std::string_view attr, Element captured);

  Element operator()(Element arguments, const Environment& environment) const;
  // For one that gives a bool, and one that gives a data set.
  bool Test(Element arguments, const Environment& environment) const;
  DatasetPtr MakeDataset(Element arguments, const Environment& environment) const;

 private:
  std::shared_ptr<LoweredFunction> function_;
  Element captured_;
  FileAccess files_;
};

}  // namespace ab::dataset
