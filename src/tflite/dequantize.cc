#include "tflite/dequantize.h"

#include <algorithm>

#include "framework/prepared.h"

namespace ab::tflite {
namespace {

// Integer n of channel c stands for (n - zeros[c]) * scales[c].
struct Channels {
  std::vector<float> scales;
  std::vector<float> zeros;
  int64_t run;  // The elements that follow each other in one channel.

  void Dequantize(const Tensor& from, float* to) const {
    Dispatch<Integers>(from.dtype(), [&]<class T> { Dequantize(from.values<T>(), to); });
  }

  // Where a channel is `run` elements of a matrix's column.
  void DequantizeDown(const Tensor& from, std::span<std::byte> to) const {
    const int64_t width = from.dim(1);
    for (int64_t row = 0; row < from.dim(0); row += run) {
      const auto of_row = [&](const std::vector<float>& all) {
        return std::vector(all.begin() + row / run * width, all.begin() + (row / run + 1) * width);
      };
      Channels{of_row(scales), of_row(zeros), 1}.Dequantize(
          from.Rows(row, row + run), reinterpret_cast<float*>(to.data()) + row * width);
    }
  }

  template <class T>
  void Dequantize(std::span<const T> from, float* to) const {
    const int64_t count = std::ssize(scales);
    for (int64_t at = 0; at < std::ssize(from); at += count * run) {
      if (run == 1) {
        for (int64_t c = 0; c < count; ++c)
          to[at + c] = (static_cast<float>(from[at + c]) - zeros[c]) * scales[c];
        continue;
      }
      for (int64_t c = 0, i = at; c < count; ++c) {
        const float zero = zeros[c];
        const float scale = scales[c];
        for (const int64_t end = i + run; i < end; ++i)
          to[i] = (static_cast<float>(from[i]) - zero) * scale;
      }
    }
  }
};

Shape ShapeInOrder(const Shape& stored, const Dims& order) {
  Require(order.empty() || std::ssize(order) == stored.rank(), "{} must have the rank {}", stored,
          order.size());
  Shape shape = stored;
  for (size_t i = 0; i < order.size(); ++i) shape[i] = stored[order[i]];
  return shape;
}

Tensor OnDemand(const Shape& shape, Buffer::Fill fill) {
  constexpr int64_t kFewestDeferred = 8 << 10;
  if (shape.num_elements() >= kFewestDeferred)
    return Tensor::Deferred(DType::kFloat, shape, {std::move(fill)});
  Tensor real(DType::kFloat, shape);
  fill({real.bytes(), real.byte_size()});
  return real;
}

}  // namespace

Tensor InOrder(const Tensor& tensor, const Dims& order) {
  if (order.empty()) return tensor;
  const Tensor axes = Tensor::OfIntegers(DType::kInt32, {std::ssize(order)}, order);
  return RunOnce("Transpose", {tensor, axes}).front();
}

Tensor Dequantized(const Tensor& stored, const fb::Quantization& quantization, const Dims& order,
                   bool is_symmetric) {
  const Shape shape = ShapeInOrder(stored.shape(), order);
  Channels channels{ListOf<float>(quantization.scale()), ListOf<float>(quantization.zero_point()),
                    stored.size()};
  auto& [scales, zeros, run] = channels;
  if (is_symmetric) zeros.clear();
  zeros.resize(scales.size(), zeros.empty() ? 0 : zeros.front());
  if (scales.size() > 1) {
    // Old converters give a bias the axis of its filter.
    int axis = stored.rank() == 1 ? 0 : CheckedAxis(quantization.axis(), stored.rank());
    Require(stored.dim(axis) == std::ssize(scales), "{} scales do not fit axis {} of {}",
            scales.size(), axis, stored);
    if (!order.empty()) axis = static_cast<int>(std::ranges::find(order, axis) - order.begin());
    run = shape.num_elements(axis + 1, stored.rank());
  }
  return OnDemand(shape, [stored, channels, order](std::span<std::byte> bytes) {
    channels.Dequantize(InOrder(stored, order), reinterpret_cast<float*>(bytes.data()));
  });
}

Tensor WidenedHalves(const Tensor& stored, const Dims& order) {
  return OnDemand(ShapeInOrder(stored.shape(), order), [stored, order](std::span<std::byte> bytes) {
    const Tensor real =
        RunOnce("Cast", {InOrder(stored, order)}, {{"DstT", DType::kFloat}}).front();
    std::copy_n(real.bytes(), bytes.size(), bytes.data());
  });
}

Tensor DequantizedBlocks(const Tensor& stored, const Tensor& scales, const Tensor& zeros,
                         int64_t block, const Dims& order) {
  Require(stored.rank() > 0 && block > 0 && stored.shape().back() % block == 0,
          "{} has no blocks of {} along its last axis", stored, block);
  // A matrix is turned while it is still narrow. Its blocks then go down the columns.
  const bool turns = order == Dims{1, 0} && stored.rank() == 2;
  const auto for_each_block = [&](const Tensor& values) {
    Require(values.size() == stored.size() / block, "{} does not fit the blocks of {} in {}",
            values, block, stored);
    Tensor floats = RunOnce("Cast", {values}, {{"DstT", DType::kFloat}}).front();
    if (turns) floats = InOrder(floats.Reshaped({stored.dim(0), stored.dim(1) / block}), order);
    return std::vector(floats.values<float>().begin(), floats.values<float>().end());
  };
  Channels channels{for_each_block(scales), {}, block};
  channels.zeros = zeros ? for_each_block(zeros) : std::vector<float>(channels.scales.size());
  return OnDemand(ShapeInOrder(stored.shape(), order),
                  [stored, channels, order, turns](std::span<std::byte> bytes) {
                    if (turns) return channels.DequantizeDown(InOrder(stored, order), bytes);
                    Tensor real(DType::kFloat, stored.shape());
                    channels.Dequantize(stored, real.data<float>());
                    std::copy_n(InOrder(real, order).bytes(), bytes.size(), bytes.data());
                  });
}

}  // namespace ab::tflite
