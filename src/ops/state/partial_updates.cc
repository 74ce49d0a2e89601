// Ops that change some of a variable's elements.
#include "framework/variable.h"
#include "ops/array/scatter.h"
#include "ops/array/strided_slice.h"
#include "ops/state/writer.h"

namespace ab {
namespace {

Op DefineRowScatter(std::string definition, Combine how) {
  return DefineWriter(std::move(definition), nullptr, [how](const Site& site) -> Kernel {
    return [combine = Combiner(how, site.dtype(2))](Call& call) {
      call.input(0).object<Variable>().Update(call.input(2).dtype(), [&](Tensor& value) {
        ScatterRows(call.input(1), call.input(2), combine, value);
      });
    };
  });
}

Op DefineResourceScatter(const std::string& name, Combine how) {
  return DefineRowScatter(
      name + "(resource: resource, indices: Tindices, updates: dtype) -> () where dtype: " +
          (how == Combine::kReplace ? "type" : "number") + "; Tindices: index",
      how);
}

const Op kResourceScatterUpdate = DefineResourceScatter("ResourceScatterUpdate", Combine::kReplace);
const Op kResourceScatterAdd = DefineResourceScatter("ResourceScatterAdd", Combine::kAdd);
const Op kResourceScatterSub = DefineResourceScatter("ResourceScatterSub", Combine::kSubtract);
const Op kResourceScatterMul = DefineResourceScatter("ResourceScatterMul", Combine::kMultiply);
const Op kResourceScatterDiv = DefineResourceScatter("ResourceScatterDiv", Combine::kDivide);
const Op kResourceScatterMin = DefineResourceScatter("ResourceScatterMin", Combine::kMin);
const Op kResourceScatterMax = DefineResourceScatter("ResourceScatterMax", Combine::kMax);

Op DefineRefScatter(const std::string& name, Combine how) {
  const char* attrs = how == Combine::kReplace
                          ? "T: type; Tindices: index; use_locking: bool = true"
                          : "T: number; Tindices: index; use_locking: bool = false";
  return DefineRowScatter(
      name + "(ref: ref T, indices: Tindices, updates: T) -> (output_ref: ref T) where " + attrs,
      how);
}

const Op kScatterUpdate = DefineRefScatter("ScatterUpdate", Combine::kReplace);
const Op kScatterAdd = DefineRefScatter("ScatterAdd", Combine::kAdd);
const Op kScatterSub = DefineRefScatter("ScatterSub", Combine::kSubtract);
const Op kScatterMul = DefineRefScatter("ScatterMul", Combine::kMultiply);
const Op kScatterDiv = DefineRefScatter("ScatterDiv", Combine::kDivide);

Op DefineScatterNd(const std::string& name, Combine how) {
  return Define(name +
                "(ref: resource, indices: Tindices, updates: T) -> () "
                "where T: type; Tindices: index; use_locking: bool = true; "
                "bad_indices_policy: string = ''")
      .Stateful()
      .Prepare([how](const Site& site) -> Kernel {
        return [combine = Combiner(how, site.dtype(2)),
                policy = BadIndicesPolicy(site.attrs())](Call& call) {
          call.input(0).object<Variable>().Update(call.input(2).dtype(), [&](Tensor& value) {
            ScatterNd(call.input(1), call.input(2), combine, policy, value);
          });
        };
      });
}

const Op kResourceScatterNdUpdate = DefineScatterNd("ResourceScatterNdUpdate", Combine::kReplace);
const Op kResourceScatterNdAdd = DefineScatterNd("ResourceScatterNdAdd", Combine::kAdd);
const Op kResourceScatterNdSub = DefineScatterNd("ResourceScatterNdSub", Combine::kSubtract);
const Op kResourceScatterNdMin = DefineScatterNd("ResourceScatterNdMin", Combine::kMin);
const Op kResourceScatterNdMax = DefineScatterNd("ResourceScatterNdMax", Combine::kMax);

const Op kResourceStridedSliceAssign =
    Define(
        WithSliceMasks(
            "ResourceStridedSliceAssign(ref: resource, begin: Index, end: Index, strides: Index, "
            "value: T) -> () where T: type; Index: index"))
        .Stateful()
        .Shape([](Inference& c) { StridedSlice::BoundsOf(c, 1); })
        .Kernel([](Call& call) {
          call.input(0).object<Variable>().Update(call.input(4).dtype(), [&](Tensor& value) {
            StridedSlice(value.shape(), StridedSlice::BoundsOf(call, 1), call.attrs())
                .Assign(call.input(4), value);
          });
        });

}  // namespace
}  // namespace ab
