#include "ops/training/optimizer.h"

#include <algorithm>
#include <functional>

#include "base/threads.h"
#include "framework/variable.h"
#include "ops/array/indices.h"
#include "ops/state/writer.h"

namespace ab {
namespace {

using Values = std::array<Tensor*, OptimizerStep::kMostVariables>;

// Elements in one OptimizerStep, few enough that a rule's second loop finds them in the first-level
// cache.
constexpr int64_t kBlock = 1024;

// What each input is for.
struct Roles {
  explicit Roles(const Site& site) {
    for (int i = 0; i < site.num_inputs(); ++i) {
      const std::string& name = site.input_name(i);
      if (site.dtype(i) == DType::kResource) {
        ++variables;
      } else if (name == "grad" || name == "delta") {
        gradient = i;
      } else if (name == "indices") {
        indices = i;
      } else {
        scalars.push_back(i);
      }
    }
  }

  int variables = 0;
  int gradient = -1;
  int indices = -1;
  SmallVector<int, OptimizerStep::kMostScalars> scalars;
};

void CheckInputs(Inference& c) {
  const Roles roles(c);
  for (const int input : roles.scalars) c.shape(input, 0);
  if (roles.indices >= 0) c.shape(roles.indices, 1);
}

class Optimizer {
 public:
  Optimizer(const Site& site, StepFunction function)
      : roles_(site), function_(function), dtype_(site.attrs().GetType("T")) {
    const Attrs& attrs = site.attrs();
    settings_.use_nesterov = attrs.Has("use_nesterov") && attrs.GetBool("use_nesterov");
    settings_.update_slots = !attrs.Has("update_slots") || attrs.GetBool("update_slots");
  }

  void operator()(Call& call) const {
    Values values{};
    LockAndUpdate(call, values);
  }

 private:
  // Takes the variables that `values` still lacks in the order of their addresses, and each only
  // once, so that ops which share some cannot deadlock.
  void LockAndUpdate(const Call& call, Values& values) const {
    const auto variable = [&](int i) { return &call.input(i).object<Variable>(); };
    Variable* next = nullptr;
    for (int i = 0; i < roles_.variables; ++i) {
      if (values[i] == nullptr && (next == nullptr || std::less()(variable(i), next)))
        next = variable(i);
    }
    if (next == nullptr) return Update(call, values);
    next->Update(dtype_, [&](Tensor& value) {
      for (int i = 0; i < roles_.variables; ++i) {
        if (variable(i) == next) values[i] = &value;
      }
      LockAndUpdate(call, values);
    });
  }

  void Update(const Call& call, const Values& values) const {
    const Shape& shape = values[0]->shape();
    for (int i = 1; i < roles_.variables; ++i) {
      Require(values[i]->shape() == shape, "the variable is {}, but input {} is {}", shape, i,
              values[i]->shape());
    }
    const Shape& gradient = call.input(roles_.gradient).shape();
    if (roles_.indices < 0) {
      Require(gradient == shape, "the variable is {}, but the gradient is {}", shape, gradient);
      const double cycles_per_element = roles_.variables;
      return ParallelFor(values[0]->size(), cycles_per_element, [&](int64_t begin, int64_t end) {
        for (int64_t at = begin; at < end; at += kBlock)
          UpdateRun(call, values, at, at, std::min(kBlock, end - at));
      });
    }
    Require(shape.rank() > 0, "a scalar variable has no rows to update");
    const IndexList rows(call.input(roles_.indices), shape[0]);
    Require(gradient == Concat({rows.size()}, shape.Slice(1)),
            "the gradient {} is not {} rows of the variable {}", gradient, rows.size(), shape);
    const int64_t width = shape.num_elements(1, shape.rank());
    for (int64_t i = 0; i < rows.size(); ++i)
      UpdateRun(call, values, rows[i] * width, i * width, width);
  }

  void UpdateRun(const Call& call, const Values& values, int64_t offset, int64_t gradient_offset,
                 int64_t count) const {
    const Tensor& gradient = call.input(roles_.gradient);
    OptimizerStep step = settings_;
    step.count = count;
    step.gradient = gradient.bytes() + gradient_offset * SizeOf(gradient.dtype());
    for (size_t i = 0; i < roles_.scalars.size(); ++i)
      step.scalars[i] = call.input(roles_.scalars[i]).bytes();
    for (int i = 0; i < roles_.variables; ++i)
      step.variables[i] = values[i]->bytes() + offset * SizeOf(dtype_);
    if (!kSixteenBitFloats.contains(dtype_)) return function_(step);
    Dispatch<Types<Half, BFloat16>>(dtype_, [&]<class T> { UpdateInFloat<T>(step); });
  }

  // The other inputs arrive as floats already.
  template <class T>
  void UpdateInFloat(const OptimizerStep& narrow) const {
    const int64_t count = narrow.count;
    const Scratch<float> floats(roles_.variables * count);
    OptimizerStep wide = narrow;
    for (int i = 0; i < roles_.variables; ++i) {
      const T* values = static_cast<const T*>(narrow.variables[i]);
      wide.variables[i] = floats.data() + i * count;
      for (int64_t j = 0; j < count; ++j) floats[i * count + j] = static_cast<float>(values[j]);
    }
    function_(wide);
    for (int i = 0; i < roles_.variables; ++i) {
      T* values = static_cast<T*>(narrow.variables[i]);
      for (int64_t j = 0; j < count; ++j) values[j] = T(floats[i * count + j]);
    }
  }

  Roles roles_;
  StepFunction function_;
  DType dtype_;  // The variables'.
  OptimizerStep settings_;
};

}  // namespace

Op DefineOptimizer(std::string definition, StepFunction (*for_type)(DType)) {
  const auto prepare = [for_type](const Site& site) -> Kernel {
    return Optimizer(site, for_type(site.instance().main_type));
  };
  return DefineWriter(std::move(definition), CheckInputs, prepare).ComputesInFloat();
}

}  // namespace ab
