// Choosing between two tensors, element by element.
#include "ops/math/formula.h"

namespace ab {
namespace {

template <class T>
void RunSelect(const compute::Stretch& given) {
  const compute::Stretch stretch = given;  // A copy, which the stores below cannot alias.
  const auto* condition = stretch.operand<uint8_t>(0);
  auto* out = static_cast<T*>(stretch.out);
  for (int64_t i = 0; i < stretch.count; ++i) {
    const T* yes = stretch.operand<T>(1) + i * stretch.step(1);
    const T* no = stretch.operand<T>(2) + i * stretch.step(2);
    out[i] = *(condition[i * stretch.step(0)] != 0 ? yes : no);
  }
}

Kernel PrepareSelect(const Site& site, const Shape& condition) {
  const compute::Loop loop = site.dtype(1) == DType::kFloat
                                 ? compute::LoopOf(Map::kSelect)
                                 : DispatchBySize(site.dtype(1), []<class T> {
                                     return compute::Loop{&RunSelect<T>, 2};
                                   });
  return PrepareLoop(site, loop, {condition, site.shape(1), site.shape(2)});
}

// The condition chooses whole tensors if it is a scalar, and rows if it is a vector.
const Op kSelect =
    Define("Select(condition: bool, t: T, e: T) -> (output: T) where T: type")
        .Shape([](Inference& c) {
          Require(Compatible(c.partial_shape(1), c.partial_shape(2)),
                  "t is {} and e is {}, but they must have one shape. SelectV2 broadcasts.",
                  c.partial_shape(1), c.partial_shape(2));
          Shape shape = Merge(c.partial_shape(1), c.partial_shape(2));
          c.SetShape(0, shape);
          const Shape& condition = c.shape(0);
          if (condition.is_scalar() || (condition.rank() == 1 && !shape.has_rank())) return;
          const int covered = condition.rank() == 1 && shape.rank() > 1 ? 1 : shape.rank();
          const Shape chosen = shape.has_rank() ? shape.Slice(0, covered) : shape;
          Require(Compatible(condition, chosen),
                  "the condition is {}, but must be a scalar, or match {} or its first dimension",
                  condition, shape);
          const Shape rest = shape.has_rank() ? shape.Slice(covered) : Shape();
          c.SetShape(0, Concat(Merge(condition, chosen), rest));
        })
        .Prepare([](const Site& site) {
          Shape condition = site.shape(0);
          condition.resize(site.shape(1).size(), 1);
          return PrepareSelect(site, condition);
        })
        .Gradient([](const Backward& b) -> Symbols {
          const Symbol zeros = b.dy().Zeros();
          return {
              {}, Emit("Select", {b.x(), b.dy(), zeros}), Emit("Select", {b.x(), zeros, b.dy()})};
        });

const Op kSelectV2 =
    Define("SelectV2(condition: bool, t: T, e: T) -> (output: T) where T: type")
        .Elementwise()
        .Shape([](Inference& c) {
          c.SetShape(0, Broadcast(c.shape(0), Broadcast(c.shape(1), c.shape(2))));
        })
        .Prepare([](const Site& site) { return PrepareSelect(site, site.shape(0)); })
        .Gradient([](const Backward& b) -> Symbols {
          return b.Unbroadcast(
              {{}, b.dy().Where(b.x()), Emit("SelectV2", {b.x(), b.dy().Scalar(0), b.dy()})});
        });

}  // namespace
}  // namespace ab
