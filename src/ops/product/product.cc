#include "ops/product/product.h"

#include "base/threads.h"
#include "compute/conv/plain_loops.h"
#include "framework/packed_constant.h"

namespace ab {
namespace {

using compute::Matrix;

// Signed integers are multiplied as unsigned ones, which give the same bits and may overflow.
DType ArithmeticType(DType type) {
  switch (type) {
    case DType::kInt8:
      return DType::kUInt8;
    case DType::kInt16:
      return DType::kUInt16;
    case DType::kInt32:
      return DType::kUInt32;
    case DType::kInt64:
      return DType::kUInt64;
    default:
      return type;
  }
}

using ArithmeticTypes = Union<Floats, Complexes, Types<uint8_t, uint16_t, uint32_t, uint64_t>>;

// Drops the batch dimensions of size one, and makes more rows of those that share one b.
Product Simplified(Product p) {
  for (int i = p.batch.rank() - 1; i >= 0; --i) {
    if (p.batch[i] != 1) {
      if (p.b.batch[i] != 0) continue;
      if (p.rows == 1) {
        p.a.row = p.a.batch[i];
        p.out.row = p.out.batch[i];
      } else if (p.a.batch[i] != p.rows * p.a.row || p.out.batch[i] != p.rows * p.out.row) {
        continue;
      }
      p.rows *= p.batch[i];
    }
    for (Dims* dims : {static_cast<Dims*>(&p.batch), &p.a.batch, &p.b.batch, &p.out.batch}) {
      dims->erase(i);
    }
  }
  if (p.depth == 0) {  // The operands are empty, and no offset into them is valid.
    p.a = p.b = {Dims(p.batch.size()), 0, 0};
  }
  return p;
}

}  // namespace

struct PreparedProduct::Operands {
  const Tensor& a;
  const Tensor& b;
  Tensor& out;
  const compute::Epilogue& epilogue;
};

template <class T>
void PreparedProduct::Multiply(const PreparedProduct& self, const Operands& operands,
                               const Offsets& at) {
  const Product& p = self.product_;
  const Matrix<T> a{operands.a.data<T>() + at.a, p.rows, p.depth, p.a.row, p.a.column};
  // Asking for the elements would bring shelved weights back.
  const T* values = self.packed_ ? nullptr : operands.b.data<T>() + at.b;
  const Matrix<T> b{values, p.depth, p.columns, p.b.row, p.b.column};
  T* out = operands.out.data<T>() + at.out;
  if constexpr (std::is_same_v<T, float>) {
    compute::Destination to{out, p.out.row, operands.epilogue};
    if (to.epilogue.residual != nullptr) to.epilogue.residual += at.out;
    compute::Gemm(a, self.packed_ ? (*self.packed_)[at.packed] : b, to);
  } else {
    compute::PlainGemm(a, b, out, p.out.row);
  }
}

PreparedProduct::PreparedProduct(Product product, DType type, const Tensor* constant_b)
    : product_(Simplified(std::move(product))),
      count_(product_.batch.num_elements()),
      multiply_(
          Dispatch<ArithmeticTypes>(ArithmeticType(type), []<class T> { return &Multiply<T>; })) {
  // A single column is best read as it is.
  if (type == DType::kFloat && constant_b != nullptr && product_.columns > 1) Pack(*constant_b);
}

void PreparedProduct::Pack(const Tensor& b) {
  const Product& p = product_;
  Shape distinct;
  Dims strides;
  for (int i = 0; i < p.batch.rank(); ++i) {
    if (p.b.batch[i] == 0) continue;
    distinct.push_back(p.batch[i]);
    strides.push_back(p.b.batch[i]);
  }
  const auto matrix = [=, values = static_cast<const float*>(b.address())](int64_t index) {
    int64_t offset = 0;
    for (int i = distinct.rank() - 1; i >= 0; index /= distinct[i--]) {
      offset += index % distinct[i] * strides[i];
    }
    return Matrix<float>{values + offset, p.depth, p.columns, p.b.row, p.b.column};
  };
  const int64_t count = distinct.num_elements();
  std::function<void(compute::PackedBlock)> unpack;
  if (count * p.depth * p.columns == b.size()) {
    unpack = [=](compute::PackedBlock block) {
      const compute::PackedMatrices packed(std::move(block));
      for (int64_t i = 0; i < count; ++i) packed.Unpack(i, matrix(i));
    };
  }
  packed_ = std::make_shared<const compute::PackedMatrices>(PackConstant(
      b,
      fmt::format("matrices {} by {}, {} by {}, {} by {}", distinct, strides, p.depth, p.b.row,
                  p.columns, p.b.column),
      [&] { return compute::PackedMatrices(count, matrix).block(); }, unpack));
}

PreparedProduct::Offsets PreparedProduct::OffsetsOf(int64_t index) const {
  const Product& p = product_;
  Offsets offsets;
  int64_t distinct = 1;
  for (int i = p.batch.rank() - 1; i >= 0; index /= p.batch[i--]) {
    const int64_t position = index % p.batch[i];
    offsets.a += position * p.a.batch[i];
    offsets.b += position * p.b.batch[i];
    offsets.out += position * p.out.batch[i];
    if (p.b.batch[i] == 0) continue;
    offsets.packed += position * distinct;
    distinct *= p.batch[i];
  }
  return offsets;
}

void PreparedProduct::Run(const Tensor& a, const Tensor& b, Tensor& out,
                          const compute::Epilogue& epilogue) const {
  const Operands operands{a, b, out, epilogue};
  if (count_ == 1) return multiply_(*this, operands, {});
  const auto multiply = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) multiply_(*this, operands, OffsetsOf(i));
  };
  // Threads take whole products, unless those are large and too few to share evenly.
  constexpr double kCyclesPerCall = 100;
  const double cycles = compute::GemmCycles(product_.rows, product_.depth, product_.columns);
  const int threads = ThreadLimit();
  if (count_ % threads != 0 && count_ < 4 * threads && ThreadsFor(cycles) == threads) {
    return multiply(0, count_);
  }
  ParallelFor(count_, cycles + kCyclesPerCall, multiply);
}

}  // namespace ab
