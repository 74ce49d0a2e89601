// Evenly spaced points, and which interval between given points a number falls in.
#include <algorithm>

#include "base/threads.h"
#include "framework/op.h"

namespace ab {
namespace {

const Op kLinSpace =
    Define(
        "LinSpace(start: T, stop: T, const num: Tidx) -> (output: T) where T: floating; "
        "Tidx: index = int32")
        .Shape([](Inference& c) {
          for (int i = 0; i < c.num_inputs(); ++i) c.shape(i, 0);
          c.SetShape(0, {kUnknown});
          Require(c.Int(2) > 0, "num is {}, but must be positive", c.Int(2));
          c.SetShape(0, {c.Int(2)});
        })
        .Kernel<Floats>([]<class T>(Call& call) {
          const T start = call.input(0).scalar<T>();
          const T stop = call.input(1).scalar<T>();
          const std::span<T> points = call.output(0).values<T>();
          const T step = (stop - start) / static_cast<T>(points.size() - 1);
          for (size_t i = 1; i < points.size(); ++i) points[i] = start + step * static_cast<T>(i);
          points.back() = stop;
          points.front() = start;
        });

const Op kBucketize =
    Define(
        "Bucketize(input: T) -> (output: int32) where T: {index, float, double}; "
        "boundaries: list(float)")
        .Shape([](Inference& c) {
          Require(std::ranges::is_sorted(c.attrs().GetFloats("boundaries")),
                  "the boundaries must be sorted");
          SameShape(c);
        })
        .Kernel<Union<Floats, Indices>>([]<class T>(Call& call) {
          const std::vector<float>& boundaries = call.attrs().GetFloats("boundaries");
          const T* in = call.input(0).data<T>();
          auto* out = call.output(0).data<int32_t>();
          ParallelFor(call.input(0).size(), 30, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
              const auto above = std::upper_bound(boundaries.begin(), boundaries.end(), in[i]);
              out[i] = static_cast<int32_t>(above - boundaries.begin());
            }
          });
        });

}  // namespace
}  // namespace ab
