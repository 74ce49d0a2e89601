// Running totals along an axis.
#include <algorithm>
#include <cmath>

#include "base/memory.h"
#include "base/threads.h"
#include "compute/reduce/reduce.h"
#include "framework/op.h"
#include "ops/math/scalar.h"

namespace ab {
namespace {

// Some neighbouring columns of a matrix, to be scanned downwards.
struct Columns {
  const void* in;
  void* out;
  int64_t length;
  int64_t stride;  // From row to row. It is negative in a reverse scan.
  int64_t width;
  bool is_exclusive;
};

using Scanner = void (*)(Columns);

template <class T, class F>
void Scan(Columns columns, T identity, F combine) {
  const auto [from, to, length, stride, width, is_exclusive] = columns;
  const auto* in = static_cast<const T*>(from);
  auto* out = static_cast<T*>(to);
  const int64_t lag = is_exclusive ? 1 : 0;
  for (int64_t j = 0; j < width; ++j) out[j] = is_exclusive ? identity : in[j];
  if (width == 1) {
    T total = *out;
    for (int64_t k = 1; k < length; ++k) {
      out[k * stride] = total = combine(total, in[(k - lag) * stride]);
    }
    return;
  }
  for (int64_t k = 1; k < length; ++k) {
    for (int64_t j = 0; j < width; ++j) {
      out[k * stride + j] = combine(out[(k - 1) * stride + j], in[(k - lag) * stride + j]);
    }
  }
}

Kernel PrepareScan(const Site& site, Scanner scan) {
  const Shape& shape = site.shape(0);
  return [scan, split = compute::AxisSplit::At(shape, CheckedAxis(site.Int(1), shape.rank())),
          is_exclusive = site.attrs().GetBool("exclusive"),
          is_reverse = site.attrs().GetBool("reverse"), size = SizeOf(site.dtype(0))](Call& call) {
    constexpr int64_t kBlock = 512;
    const int64_t blocks = CeilDiv(split.inner, kBlock);
    const auto cycles = 3 * static_cast<double>(split.length * std::min(split.inner, kBlock));
    ParallelFor(split.outer * blocks, cycles, [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t column = task % blocks * kBlock;
        const int64_t row = task / blocks * split.length + (is_reverse ? split.length - 1 : 0);
        const size_t offset = (row * split.inner + column) * size;
        scan({call.input(0).bytes() + offset, call.output(0).bytes() + offset, split.length,
              is_reverse ? -split.inner : split.inner, std::min(kBlock, split.inner - column),
              is_exclusive});
      }
    });
  };
}

Op DefineScan(std::string_view name, std::string_view types) {
  return Define(fmt::format("{}(x: T, const axis: Tidx) -> (out: T) where exclusive: bool = false; "
                            "reverse: bool = false; T: {}; Tidx: index = int32",
                            name, types))
      .Shape([](Inference& c) {
        SameShape(c);
        c.shape(1, 0);
        CheckedAxis(c.Int(1), c.shape(0).rank());
      });
}

const Op kCumsum =
    DefineScan("Cumsum", "number")
        .Prepare<Numbers>([]<class T>(const Site& site) {
          return PrepareScan(site, [](Columns columns) { Scan(columns, T(0), scalar::Add); });
        })
        .Gradient([](const Backward& b) -> Symbols {
          return {b.Kin("Cumsum", {b.dy(), b.x(1)}, {{"reverse", !b.attrs().GetBool("reverse")}})};
        });

const Op kCumprod = DefineScan("Cumprod", "number").Prepare<Numbers>([]<class T>(const Site& site) {
  return PrepareScan(site, [](Columns columns) { Scan(columns, T(1), scalar::Multiply); });
});

constexpr auto LogAddExp = []<class T>(T x, T y) {
  const T larger = scalar::Maximum(x, y);
  return std::isinf(larger) ? larger : larger + std::log1p(std::exp(-std::abs(x - y)));
};

const Op kCumulativeLogsumexp =
    DefineScan("CumulativeLogsumexp", "floating").Prepare<Floats>([]<class T>(const Site& site) {
      return PrepareScan(site,
                         [](Columns columns) { Scan(columns, scalar::kLeast<T>, LogAddExp); });
    });

}  // namespace
}  // namespace ab
