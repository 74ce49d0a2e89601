// The sum of any number of tensors, or of the lists and optionals that carry gradients.
#include <algorithm>

#include "base/threads.h"
#include "framework/prepared.h"
#include "ops/list/containers.h"
#include "ops/math/arithmetic.h"

namespace ab {
namespace {

// An item that is no tensor counts as zeros.
std::vector<Tensor> AddItems(std::vector<Tensor> sums, std::span<const Tensor> terms) {
  Require(sums.size() == terms.size(), "cannot add containers of {} and {} tensors", sums.size(),
          terms.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    if (terms[i]) sums[i] = sums[i] ? RunOnce("AddN", {sums[i], terms[i]})[0] : terms[i];
  }
  return sums;
}

ObjectPtr AddContainers(const Object* x, const Object* y) {
  const auto* x_list = dynamic_cast<const TensorList*>(x);
  const auto* y_list = dynamic_cast<const TensorList*>(y);
  if (x_list != nullptr && y_list != nullptr) {
    Require(x_list->dtype == y_list->dtype, "cannot add lists of {} and {}", x_list->dtype,
            y_list->dtype);
    auto sum = std::make_shared<TensorList>(x_list->dtype,
                                            Merge(x_list->element_shape, y_list->element_shape));
    sum->items = AddItems(x_list->items, y_list->items);
    return sum;
  }
  const auto* x_optional = dynamic_cast<const Optional*>(x);
  const auto* y_optional = dynamic_cast<const Optional*>(y);
  Require(x_optional != nullptr && y_optional != nullptr,
          "variants can be added only if all are tensor lists or all are optionals");
  auto sum = std::make_shared<Optional>();
  sum->components = AddItems(x_optional->components, y_optional->components);
  return sum;
}

void AddVariants(Call& call) {
  for (int64_t i = 0; i < call.output(0).size(); ++i) {
    ObjectPtr sum = call.input(0).data<ObjectPtr>()[i];
    for (int term = 1; term < call.num_inputs(); ++term) {
      sum = AddContainers(sum.get(), call.input(term).data<ObjectPtr>()[i].get());
    }
    call.output(0).data<ObjectPtr>()[i] = std::move(sum);
  }
}

Kernel PrepareAddN(const Site& site) {
  if (site.dtype(0) == DType::kVariant) return AddVariants;
  return [add = kAddition.For(site.dtype(0)), element_size = SizeOf(site.dtype(0))](Call& call) {
    // A block of the sum stays in L1 while each term is added to it.
    constexpr int64_t kBlock = 2048;
    const double cycles = static_cast<double>(add.cycles) * call.num_inputs();
    ParallelFor(call.output(0).size(), cycles, [&](int64_t begin, int64_t end) {
      for (; begin < end; begin += kBlock) {
        const size_t offset = begin * element_size;
        std::byte* sum = call.output(0).bytes() + offset;
        for (int i = 1; i < call.num_inputs(); ++i) {
          const std::byte* so_far = i == 1 ? call.input(0).bytes() + offset : sum;
          add.run({{so_far, call.input(i).bytes() + offset}, sum, std::min(kBlock, end - begin)});
        }
      }
    });
  };
}

void SumShape(Inference& c) {
  if (c.num_inputs() == 1) return c.Forward(0, 0);
  CommonShape(c);
}

Symbols TermGradients(const Backward& b) {
  Symbols all(b.num_inputs(), b.dy());
  return all;
}

const Op kAddN = Define("AddN(inputs: N*T) -> (sum: T) where N: int >= 1; T: {number, variant}")
                     .Shape(SumShape)
                     .ComputesInFloat()
                     .Prepare(PrepareAddN)
                     .Gradient(TermGradients);

const Op kAccumulateNV2 =
    Define("AccumulateNV2(inputs: N*T) -> (sum: T) where N: int >= 1; T: number; shape: shape")
        .Shape([](Inference& c) {
          SumShape(c);
          c.SetShape(0, Merge(c.output_shape(0), c.attrs().GetShape("shape")));
        })
        .ComputesInFloat()
        .Prepare(PrepareAddN)
        .Gradient(TermGradients);

}  // namespace
}  // namespace ab
