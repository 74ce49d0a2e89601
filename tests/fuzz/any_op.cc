// Small shapes that often agree, and numbers that are often the worst.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads.h"
#include "dataset/dataset.h"
#include "framework/prepared.h"
#include "framework/variable.h"
#include "fuzz/targets.h"

namespace fuzz {
namespace {

using namespace ab;

class Chooser {
 public:
  explicit Chooser(std::string_view bytes) : bytes_(bytes) {}

  // Zero once the bytes have run out.
  size_t Byte() { return at_ < bytes_.size() ? static_cast<uint8_t>(bytes_[at_++]) : 0; }
  template <class List>
  auto OneOf(const List& list) {
    return *(std::begin(list) + Byte() % std::size(list));
  }

  int64_t Int() {
    constexpr int64_t kUsual[] = {1, 0, 2, 3, -1, 1, 2, 4};
    constexpr int64_t kOdd[] = {-2,
                                -3,
                                -5,
                                5,
                                7,
                                16,
                                64,
                                65,
                                255,
                                1000,
                                1 << 16,
                                1 << 30,
                                INT32_MAX,
                                INT32_MIN,
                                int64_t{1} << 32,
                                int64_t{1} << 62,
                                INT64_MAX,
                                INT64_MIN};
    const size_t byte = Byte();
    return byte < 200 ? kUsual[byte % std::size(kUsual)] : kOdd[byte % std::size(kOdd)];
  }

  double Real() {
    constexpr double kReals[] = {1,   0,     0.5,  -1,    2,    0.1,      -0.25,     3,
                                 100, 1e-40, 1e10, -1e30, 3e38, INFINITY, -INFINITY, NAN};
    return OneOf(kReals);
  }

  std::string Text() {
    constexpr std::string_view kWords[] = {
        "",      "a",  "a b",     "1", "SAME",     "NHWC",     "ij,jk->ik", "...i->i",
        "UTF-8", "{}", "(a*)\\1", ",", "\xff\xc3", "lanczos3", "BILINEAR"};
    const size_t byte = Byte();
    if (byte < 192) return std::string(kWords[byte % std::size(kWords)]);
    std::string text(byte - 192, '\0');
    for (char& c : text) c = static_cast<char>(Byte());
    return text;
  }

  DType Type(const std::vector<DType>& allowed) {
    using enum DType;
    constexpr DType kTypes[] = {kFloat,  kInt32, kInt64,     kString,  kBool,     kHalf,
                                kDouble, kUInt8, kComplex64, kVariant, kResource, kQInt8};
    return allowed.empty() ? OneOf(kTypes) : OneOf(allowed);
  }

  // Often the last one again, or part of it.
  Shape NextShape() {
    const size_t how = Byte() % 16;
    if (how < 3) return last_;
    if (how < 6) return {};
    if (how == 6) return {last_.rank()};
    if (how < 9 && last_.rank() > 0) return {how == 7 ? last_.front() : last_.back()};
    constexpr int64_t kSizes[] = {1, 2, 3, 4, 2, 1, 5, 0, 3, 2, 8, 17};
    constexpr int kRanks[] = {1, 2, 4, 3, 1, 2, 4, 5, 6};
    last_ = Shape::OfRank(OneOf(kRanks));
    for (int64_t& size : last_) size = OneOf(kSizes);
    // An empty tensor may have any other sizes.
    if (how == 15 && last_.rank() > 1) {
      last_[Byte() % last_.size()] = std::max<int64_t>(Int(), 0);
      last_[Byte() % last_.size()] = 0;
    }
    return last_;
  }

  Tensor Value(DType type, Shape shape) {
    constexpr int64_t kMostElements = 2000;
    if (shape.num_elements() > kMostElements) shape = {2};
    if (type == DType::kResource || type == DType::kVariant) return Object(type);
    Tensor tensor(type == DType::kString                                ? type
                  : kFloating.contains(type) || kComplex.contains(type) ? DType::kDouble
                                                                        : DType::kInt64,
                  shape);
    // Beyond these, the elements repeat.
    const int64_t chosen = std::min<int64_t>(tensor.size(), 12);
    for (int64_t i = 0; i < chosen; ++i) {
      if (type == DType::kString) tensor.data<String>()[i] = Text();
      if (tensor.dtype() == DType::kDouble) tensor.data<double>()[i] = Real();
      if (tensor.dtype() == DType::kInt64) tensor.data<int64_t>()[i] = Int();
    }
    for (int64_t i = chosen; i < tensor.size(); ++i) CopyElements(tensor, i % chosen, tensor, i, 1);
    return tensor.dtype() == type ? tensor : RunOnce("Cast", {tensor}, {{"DstT", type}}).front();
  }

  AttrValue Attr(const AttrSpec& spec) {
    const auto text = [&] {
      return spec.allowed_strings.empty() ? Text() : OneOf(spec.allowed_strings);
    };
    const auto list = [&](const auto& item) {
      constexpr size_t kLengths[] = {1, 4, 0, 2, 5, 3, 8};
      std::vector<decltype(item())> items(OneOf(kLengths));
      std::ranges::generate(items, item);
      return items;
    };
    switch (spec.kind) {
      case AttrKind::kString:
        return text();
      case AttrKind::kInt:
        return Int();
      case AttrKind::kFloat:
        return static_cast<float>(Real());
      case AttrKind::kBool:
        return Byte() % 2 == 1;
      case AttrKind::kType:
        return Type(spec.allowed_types);
      case AttrKind::kShape:
        return Vague(NextShape());
      case AttrKind::kTensor:
        return Value(DType::kFloat, NextShape());
      case AttrKind::kStringList:
        return list(text);
      case AttrKind::kIntList:
        return list([&] { return Int(); });
      case AttrKind::kFloatList:
        return list([&] { return static_cast<float>(Real()); });
      case AttrKind::kTypeList:
        return list([&] { return Type(spec.allowed_types); });
      case AttrKind::kShapeList:
        return list([&] { return Vague(NextShape()); });
      default:
        return EmptyList();
    }
  }

  // With some of it forgotten.
  Shape Vague(Shape shape) {
    const size_t how = Byte();
    for (size_t i = 0; i < shape.size() && how >= 128; ++i)
      shape[i] = (how >> i % 7 & 1) == 0 ? shape[i] : kUnknown;
    return how % 16 == 15 ? Shape::UnknownRank() : shape;
  }

  Resources resources;

 private:
  Tensor Object(DType type) {
    const DType held =
        Type({DType::kFloat, DType::kInt64, DType::kString, DType::kInt32, DType::kHalf});
    const Tensor value = Value(held, NextShape());
    const Environment environment{FileAccess::None(), &resources, &resources};
    const size_t byte = Byte();
    if (byte >= 128) return Stream(type, value, byte % 4, environment);
    const size_t kind = byte % 4;
    if (type == DType::kVariant)
      return kind == 3 ? RunOnce("OptionalFromValue", {value})[0]
                       : RunOnce("TensorListFromTensor", {value, Tensor::Scalar(-1)})[0];
    if (kind == 2)
      return RunOnce("MutableHashTableV2", {},
                     {{"key_dtype", DType::kInt64}, {"value_dtype", held}}, environment)[0];
    if (kind == 3)
      return RunOnce("TensorArrayV3", {Tensor::Scalar(3)},
                     {{"dtype", held}, {"dynamic_size", true}}, environment)[0];
    const auto variable = std::make_shared<Variable>("v");
    variable->Assign(value);
    return Tensor::OfObject(type, variable);
  }

  // A data set, which may have no end, or an iterator or a queue that holds the value.
  static Tensor Stream(DType type, const Tensor& value, size_t kind,
                       const Environment& environment) {
    const std::vector types = {value.dtype()};
    const std::vector shapes = {value.shape()};
    const auto run = [&](std::string_view op, std::vector<Tensor> inputs) {
      return RunOnce(op, std::move(inputs),
                     {{"output_types", types},
                      {"output_shapes", shapes},
                      {"component_types", types},
                      {"shapes", shapes},
                      {"capacity", int64_t{2}}},
                     environment);
    };
    const Tensor count = Tensor::Scalar<int64_t>(kind == 0 ? -1 : 3);
    Tensor dataset = run("RepeatDataset", {run("TensorDataset", {value})[0], count})[0];
    if (type == DType::kVariant) return dataset;
    const Tensor handle = run(kind < 2    ? "AnonymousIteratorV3"
                              : kind == 2 ? "PaddingFIFOQueueV2"
                                          : "RandomShuffleQueueV2",
                              {})[0];
    kind < 2 ? run("MakeIterator", {dataset, handle}) : run("QueueEnqueueV2", {handle, value});
    return handle;
  }

  std::string_view bytes_;
  size_t at_ = 0;
  Shape last_ = {2, 2};
};

}  // namespace

void AnyOp(std::string_view bytes) {
  static const std::vector<const OpDef*> ops = AllOps();
  Chooser choose(bytes);
  const size_t high = choose.Byte();
  const OpDef& op = *ops[(high << 8 | choose.Byte()) % ops.size()];
  Attrs attrs;
  for (const AttrSpec& spec : op.signature().attrs) {
    if (!spec.default_value || choose.Byte() >= 128) attrs.Set(spec.name, choose.Attr(spec));
  }
  const InstancePtr instance = Instantiate(op, std::move(attrs));
  if (instance->input_types.size() + instance->output_types.size() > 100) return;
  std::vector<Tensor> inputs;
  for (const DType type : instance->input_types)
    inputs.push_back(choose.Value(RuntimeType(type), choose.NextShape()));

  // As while a graph is built, and then as in a plan, where some inputs are constants.
  const bool is_vague = choose.Byte() >= 224;
  std::vector<Fact> facts(inputs.size());
  std::vector<const Fact*> known;
  std::vector<Tensor*> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_constant = (instance->const_inputs[i] && !is_vague) || choose.Byte() % 2 == 1;
    facts[i] = is_constant ? Fact::OfConstant(inputs[i])
                           : Fact{inputs[i].dtype(),
                                  is_vague ? choose.Vague(inputs[i].shape()) : inputs[i].shape()};
    known.push_back(&facts[i]);
    operands.push_back(&inputs[i]);
  }
  if (is_vague) return static_cast<void>(Infer(*instance, known));
  std::vector<Tensor> outputs(instance->output_types.size());
  std::vector<Tensor*> results;
  for (Tensor& output : outputs) results.push_back(&output);
  const ScopedThreadLimit limit(1);
  // An op that waits for others is out of time at once.
  const Environment environment{
      FileAccess::None(),
      &choose.resources,
      &choose.resources,
      "/job:localhost/replica:0/task:0/device:CPU:0",
      nullptr,
      Environment::Clock::now() + std::chrono::milliseconds(op.may_block ? 0 : 100)};
  PreparedOp(instance, known).Run(operands, results, environment);
  // A data set does its work only when it is pulled from.
  if (op.name().find("Dataset") == std::string_view::npos) return;
  for (const Tensor& output : outputs) {
    if (output.dtype() != DType::kVariant) continue;
    dataset::Iterator iterator(dataset::DatasetIn(output));
    for (int i = 0; i < 4; ++i) iterator.Next(environment);
  }
}

}  // namespace fuzz
