#include "ops/math/fused_elementwise.h"

#include <algorithm>

#include "base/memory.h"
#include "base/threads.h"
#include "framework/op.h"

namespace ab {
namespace {

using compute::Map;

constexpr ElementwiseFunction kFunctions[] = {
    {"Abs", Map::kAbs, 1},
    {"Add", Map::kAdd, 2},
    {"AddV2", Map::kAdd, 2},
    {"Elu", Map::kElu, 1},
    {"Erf", Map::kErf, 1},
    {"Erfc", Map::kErfc, 1},
    {"Exp", Map::kExp, 1},
    {"LeakyRelu", Map::kLeakyRelu, 2},
    {"Log", Map::kLog, 1},
    {"Maximum", Map::kMaximum, 2},
    {"Minimum", Map::kMinimum, 2},
    {"Mul", Map::kMultiply, 2},
    {"Neg", Map::kNegate, 1},
    {"RealDiv", Map::kDivide, 2},
    {"Relu", Map::kRelu, 1},
    {"Relu6", Map::kRelu6, 1},
    {"Relu6Grad", Map::kRelu6Gradient, 2},
    {"ReluGrad", Map::kReluGradient, 2},
    {"Rsqrt", Map::kRsqrt, 1},
    {"Selu", Map::kSelu, 1},
    {"Sigmoid", Map::kSigmoid, 1},
    {"SigmoidGrad", Map::kSigmoidGradient, 2},
    {"Softplus", Map::kSoftplus, 1},
    {"Sqrt", Map::kSqrt, 1},
    {"Square", Map::kSquare, 1},
    {"SquaredDifference", Map::kSquaredDifference, 2},
    {"Sub", Map::kSubtract, 2},
    {"Tanh", Map::kTanh, 1},
    {"TanhGrad", Map::kTanhGradient, 2},
};

// In elements. A block hides the cost of a call, and a dozen fit the L1 cache.
constexpr int64_t kBlock = 512;
constexpr int64_t kLongestPeriod = 1 << 14;

// An operand may be a band of its input: `band_width` columns from this one on. Otherwise -1.
int64_t BandStart(const Site& site, int input) {
  const std::span<const int64_t> starts = site.attrs().GetInts("band_starts");
  return input < std::ssize(starts) ? starts[input] : -1;
}

Shape OperandShape(const Site& site, int input) {
  Shape shape = site.shape(input);
  const int64_t start = BandStart(site, input);
  if (start < 0) return shape;
  const int64_t width = site.attrs().GetInt("band_width");
  Require(!shape.empty() && start <= shape.back() && width <= shape.back() - start,
          "{} has no {} columns from {} on", shape, width, start);
  shape.back() = width;
  return shape;
}

Shape CommonShapeOf(const Site& site) {
  Shape shape;
  for (int i = 0; i < site.num_inputs(); ++i) shape = Broadcast(shape, OperandShape(site, i));
  return shape;
}

// So many times over that a block can start anywhere in the first.
void Repeat(std::span<const float> values, std::span<float> out) {
  for (size_t i = 0; i < out.size(); i += values.size())
    std::copy_n(values.begin(), std::min(values.size(), out.size() - i), &out[i]);
}

class FusedElementwise {
 public:
  explicit FusedElementwise(const Site& site)
      : size_(CommonShapeOf(site).num_elements()), columns_(site.attrs().GetInt("summed_columns")) {
    for (int i = 0; i < site.num_inputs(); ++i) AddInput(site, i);
    std::span<const int64_t> operands = site.attrs().GetInts("operands");
    for (const std::string& name : site.attrs().GetStrings("functions")) {
      const ElementwiseFunction* function = FindElementwiseFunction(name);
      Require(function != nullptr && function->arity <= std::ssize(operands),
              "'{}' is no function, or lacks operands", name);
      AddInstruction(*function, operands.first(function->arity));
      operands = operands.subspan(function->arity);
    }
  }

  void operator()(Call& call) const {
    if (columns_ > 0) return SumColumns(call);
    if (size_ <= kBlock) return Run(call, 0, size_);
    ParallelFor(CeilDiv(size_, kBlock), cycles_ * kBlock, [&](int64_t begin, int64_t end) {
      Run(call, begin * kBlock, std::min(end * kBlock, size_));
    });
  }

 private:
  struct Input {
    int64_t period;
    std::vector<float> repeated{};  // If it is a constant that repeats.
    int64_t place = -1;             // In a run's own memory, if it repeats and is no constant.
    int64_t band_start = -1;
    int64_t band_stride = 0;
  };

  struct Instruction {
    compute::Loop::Function run;
    std::array<size_t, 2> places{};  // The inputs are the first places, and the results follow.
    unsigned scalars = 0;
  };

  void AddInput(const Site& site, int index) {
    if (const int64_t start = BandStart(site, index); start >= 0) {
      const Shape shape = OperandShape(site, index);
      Require(shape == CommonShapeOf(site), "the band of input {} cannot be broadcast", index);
      band_width_ = shape.back();
      inputs_.push_back(
          {.period = size_, .band_start = start, .band_stride = site.shape(index).back()});
      return;
    }
    Require(IsElementwiseOperand(site.fact(index), CommonShapeOf(site)),
            "input {} cannot be broadcast from {} here", index, site.shape(index));
    Input& input = inputs_.emplace_back(Input{site.shape(index).num_elements()});
    if (input.period == size_ || input.period == 1) return;
    if (site.constant(index) == nullptr) {
      input.place = std::exchange(repeats_size_, repeats_size_ + input.period + kBlock);
      return;
    }
    input.repeated.resize(input.period + kBlock);
    Repeat(site.constant(index)->values<float>(), input.repeated);
  }

  void AddInstruction(const ElementwiseFunction& function, std::span<const int64_t> operands) {
    const compute::Loop loop = compute::LoopOf(function.map);
    Instruction instruction{loop.run};
    for (size_t i = 0; i < operands.size(); ++i) {
      const int64_t operand = operands[i];
      Require(operand >= -std::ssize(instructions_) && operand < std::ssize(inputs_),
              "there is no operand {}", operand);
      instruction.places[i] = operand >= 0 ? operand : std::ssize(inputs_) - 1 - operand;
      if (operand >= 0 && size_ > 1 && inputs_[operand].period == 1) {
        Require(function.arity > 1, "the operand of '{}' must be a whole tensor", function.name);
        instruction.scalars |= 1U << i;
      }
    }
    instructions_.push_back(instruction);
    cycles_ += loop.cycles;
  }

  const float* BlockOf(const Call& call, const float* repeats, size_t index, int64_t first) const {
    const Input& input = inputs_[index];
    if (input.place >= 0) return repeats + input.place + first % input.period;
    if (!input.repeated.empty()) return &input.repeated[first % input.period];
    const float* values = call.input(static_cast<int>(index)).data<float>();
    if (input.band_start < 0) return values + (input.period == 1 ? 0 : first);
    return values + first / band_width_ * input.band_stride + input.band_start +
           first % band_width_;
  }

  // The results go to the output, or are added to `sums`, round and round.
  void Run(Call& call, int64_t begin, int64_t end, std::span<float> sums = {}) const {
    const int64_t room = std::min(RoundUp(size_, kAlignment / sizeof(float)), kBlock);
    const Scratch<float> results(instructions_.size() * room + repeats_size_);
    float* repeats = results.data() + instructions_.size() * room;
    for (int i = 0; repeats_size_ > 0 && i < call.num_inputs(); ++i) {
      if (inputs_[i].place < 0) continue;
      Repeat(call.input(i).values<float>(),
             std::span(repeats + inputs_[i].place, inputs_[i].period + kBlock));
    }
    SmallVector<const float*, 32> places(inputs_.size() + instructions_.size());
    for (int64_t first = begin, count = 0; first < end; first += count) {
      const int64_t turn = sums.empty() ? 0 : (first - begin) % std::ssize(sums);
      count = std::min({kBlock, end - first, sums.empty() ? kBlock : std::ssize(sums) - turn});
      if (band_width_ > 0) count = std::min(count, band_width_ - first % band_width_);
      for (size_t i = 0; i < inputs_.size(); ++i) places[i] = BlockOf(call, repeats, i, first);
      for (size_t i = 0; i < instructions_.size(); ++i) {
        const auto& [run, from, scalars] = instructions_[i];
        const bool is_output = i + 1 == instructions_.size() && sums.empty();
        float* out = is_output ? call.output(0).data<float>() + first : &results[i * room];
        run({{places[from[0]], places[from[1]]}, out, count, scalars});
        places[inputs_.size() + i] = out;
      }
      if (!sums.empty()) add_({{&sums[turn], places.back()}, &sums[turn], count});
    }
  }

  // The rows are cut into slabs by their number alone, so threads change no result.
  void SumColumns(Call& call) const {
    constexpr int64_t kMostSlabs = 32;
    const int64_t rows = size_ / columns_;
    const int64_t length = std::max(columns_, kBlock / columns_ * columns_);
    const int64_t slabs = std::clamp<int64_t>(size_ / (16 * length), 1, kMostSlabs);
    const Scratch<float> sums(slabs * length);
    std::ranges::fill(sums.span(), 0.0F);
    ParallelFor(slabs, cycles_ * static_cast<double>(size_) / static_cast<double>(slabs),
                [&](int64_t begin, int64_t end) {
                  for (int64_t i = begin; i < end; ++i)
                    Run(call, rows * i / slabs * columns_, rows * (i + 1) / slabs * columns_,
                        sums.span().subspan(i * length, length));
                });
    float* out = call.output(0).data<float>();
    std::fill_n(out, columns_, 0.0F);
    for (size_t i = 0; i < sums.size(); i += columns_) add_({{out, &sums[i]}, out, columns_});
  }

  int64_t size_;
  int64_t columns_;
  int64_t band_width_ = 0;
  int64_t repeats_size_ = 0;
  compute::Loop::Function add_ = compute::LoopOf(Map::kAdd).run;
  double cycles_ = 0;  // For one element.
  std::vector<Input> inputs_;
  std::vector<Instruction> instructions_;
};

const Op kFusedElementwise =
    Define(
        "_Elementwise(inputs: N*float) -> (output: float) where N: int >= 1; "
        "functions: list(string) >= 1; operands: list(int); summed_columns: int >= 0 = 0; "
        "band_starts: list(int) = []; band_width: int >= 0 = 0")
        .Shape([](Inference& c) {
          const Shape shape = CommonShapeOf(c);
          const int64_t columns = c.attrs().GetInt("summed_columns");
          Require(columns == 0 || shape.num_elements() % columns == 0, "{} has no rows of {}",
                  shape, columns);
          c.SetShape(0, columns == 0 ? shape : Shape{columns});
        })
        .Prepare([](const Site& site) -> Kernel { return FusedElementwise(site); });

}  // namespace

const ElementwiseFunction* FindElementwiseFunction(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &ElementwiseFunction::name);
  return found == std::end(kFunctions) ? nullptr : found;
}

bool IsElementwiseOperand(const Fact& input, const Shape& output) {
  const int64_t size = input.shape.num_elements();
  if (size == 1 || size == output.num_elements()) return true;
  const int axes = static_cast<int>(
      input.shape.end() - std::ranges::find_if(input.shape, [](int64_t dim) { return dim != 1; }));
  const bool repays_repeating = input.value || output.num_elements() >= 16 * (size + kBlock);
  return repays_repeating && size <= kLongestPeriod &&
         size == output.num_elements(output.rank() - axes, output.rank());
}

}  // namespace ab
