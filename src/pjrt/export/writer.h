// Writes StableHLO in MLIR's generic text form, which every PJRT plugin reads. Shapes are complete.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "tensor/tensor.h"

namespace ab::pjrt {

class Writer;

// A tensor in the text.
struct Term {
  Writer* writer = nullptr;
  std::string name{};
  DType dtype = DType::kInvalid;
  Shape shape{};

  int rank() const { return shape.rank(); }
};

using Terms = std::vector<Term>;

// Whether StableHLO has the type.
bool IsExportable(DType dtype);

class Writer {
 public:
  // For a module that runs here, as opposed to a file, large constants are parameters and bad
  // indices are reported.
  explicit Writer(bool runs_here);

  // A parameter of the module. One that runs here takes and gives vectors, so that a buffer on
  // the device serves every view of its elements.
  Term Parameter(DType dtype, const Shape& shape);
  Term Constant(const Tensor& value);
  Term Number(double value, DType dtype);

  // `op` without a dot is StableHLO's. `regions` are those of Region, joined by commas.
  Terms Emit(std::string_view op, const Terms& operands, Terms results,
             std::string_view attributes = "", std::string_view regions = "");
  std::string Region(Terms parameters, FunctionRef<Terms(const Terms&)> body);

  // The run fails with `message` unless all of `holds` is true.
  void Check(const Term& holds, std::string message);
  // A scalar: zero, or the number of the first check that failed. Loops and branches pass it on.
  Term& fault() { return fault_; }

  struct Module {
    std::string text;
    std::vector<Tensor> weights;      // They follow the other parameters.
    std::vector<std::string> checks;  // If there are any, the fault is the last result.
  };
  Module Finish(Terms results);

 private:
  Term Fresh(DType dtype, const Shape& shape);
  Term Literal(const Tensor& value);

  const bool runs_here_;
  int next_ = 0;
  Terms parameters_;
  Terms weights_;
  Term fault_;
  Module module_;
};

// "array<i64: 1, 2>".
std::string ArrayAttribute(const Dims& values);

}  // namespace ab::pjrt
