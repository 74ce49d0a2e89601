#include "runtime/model/head.h"

#include <algorithm>

#include "graph/excerpt.h"

namespace ab {
namespace {

using Place = Excerpt::Place;

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op_name) != 0;
}

// A product with weights. As a convolution, it ends many classifiers of images.
bool IsDense(const Excerpt& excerpt, Place place) {
  return IsOneOf(place.node(),
                 {"MatMul", "_FusedMatMul", "BatchMatMul", "BatchMatMulV2", "Conv2D"}) &&
         excerpt.DependsOnFeeds(excerpt.InputOf(place, 0)) &&
         !excerpt.DependsOnFeeds(excerpt.InputOf(place, 1));
}

// What the op takes its elements from, if it only finishes a layer.
std::optional<Place> FinishedBy(const Excerpt& excerpt, Place place) {
  const Node& node = place.node();
  if (node.Is("IdentityN")) return excerpt.InputOf(place, place.tensor.index);
  if (IsOneOf(node, {"Identity", "Softmax", "LogSoftmax", "Sigmoid", "Tanh", "Relu", "Reshape",
                     "Squeeze", "Cast", "EnsureShape", "CheckNumerics", "Rint", "BiasAdd"}))
    return excerpt.InputOf(place, 0);
  if (!IsOneOf(node, {"Add", "AddV2", "Sub", "Mul", "RealDiv", "Minimum", "Maximum"}))
    return std::nullopt;
  const bool is_first = excerpt.DependsOnFeeds(excerpt.InputOf(place, 0));
  if (is_first == excerpt.DependsOnFeeds(excerpt.InputOf(place, 1))) return std::nullopt;
  return excerpt.InputOf(place, is_first ? 0 : 1);
}

// What the last layer reads. Nothing if the output comes from no dense layer.
std::optional<Place> InputOfLastLayer(Excerpt& excerpt, Output output) {
  constexpr int kLongestFinish = 256;
  std::optional<Place> place = excerpt.At(output);
  for (int i = 0; place && i < kLongestFinish; ++i) {
    const Place maker = excerpt.Open(*place);
    if (IsDense(excerpt, maker)) return excerpt.InputOf(maker, 0);
    place = FinishedBy(excerpt, maker);
  }
  return std::nullopt;
}

class HeadBuilder {
 public:
  HeadBuilder(const Graph& old, Excerpt& excerpt) : excerpt_(excerpt) {
    for (int i = 2; old.Find(scope_ + "kernel") != nullptr; ++i)
      scope_ = fmt::format("new_head_{}/", i);
  }

  std::string Placeholder(int64_t features) {
    return Emit("features", "Placeholder", {},
                {{"dtype", kType}, {"shape", Shape{kUnknown, features}}});
  }

  // One row of floats for each row.
  std::string Flattened(const std::string& tensor, DType type) {
    const std::string floats = Emit("floats", "Cast", {tensor}, {{"SrcT", type}, {"DstT", kType}});
    const std::string shape = Emit("shape", "Shape", {floats}, {{"T", kType}});
    const std::string rows = Emit("rows", "Slice", {shape, Ints("first", 0), Ints("one", 1)},
                                  {{"T", DType::kInt32}, {"Index", DType::kInt32}});
    const std::string axis = Constant("axis", Tensor::Scalar(0));
    const std::string flat = Emit("flat", "ConcatV2", {rows, Ints("rest", -1), axis},
                                  {{"T", DType::kInt32}, {"N", int64_t{2}}});
    return Emit("features", "Reshape", {floats, flat}, {{"T", kType}});
  }

  std::string Dense(const std::string& x, const HeadOptions& options, GraphWithHead& made) {
    const auto read = [&](const std::string& name, const Shape& shape) {
      const std::string handle =
          Emit(name, "VarHandleOp", {},
               {{"dtype", kType}, {"shape", shape}, {"shared_name", scope_ + name}});
      made.new_variables.emplace_back(scope_ + name, shape);
      return Emit(name + "/value", "ReadVariableOp", {handle}, {{"dtype", kType}});
    };
    const Attrs floats = {{"T", kType}};
    const std::string product =
        Emit("product", "MatMul", {x, read("kernel", {options.features, options.units})}, floats);
    const std::string logits =
        Emit("logits", "BiasAdd", {product, read("bias", {options.units})}, floats);
    constexpr const char* kOps[] = {"Identity", "Softmax", "Sigmoid"};
    return Emit("output", kOps[static_cast<int>(options.activation)], {logits}, floats);
  }

 private:
  static constexpr DType kType = DType::kFloat;

  std::string Emit(const std::string& name, std::string op, std::vector<std::string> inputs,
                   Attrs attrs) {
    excerpt_.Add({scope_ + name, std::move(op), std::move(inputs), std::move(attrs)});
    return scope_ + name + ":0";
  }
  std::string Constant(const std::string& name, const Tensor& value) {
    return Emit(name, "Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  }
  std::string Ints(const std::string& name, int32_t only) {
    return Constant(name, Tensor::Vector<int32_t>({only}));
  }

  Excerpt& excerpt_;
  std::string scope_ = "new_head/";
};

}  // namespace

GraphWithHead ReplaceHead(const Graph& graph, const ModelSignature& signature, const Port& output,
                          const std::string& init_op, const HeadOptions& options) {
  using enum HeadOptions::Part;
  Require(options.part == kFeatures || (options.features > 0 && options.units > 0),
          "a head needs a positive number of features and of units");
  Excerpt excerpt(graph, TensorsOf(signature.inputs));
  HeadBuilder builder(graph, excerpt);
  GraphWithHead made{{}, ToSignatureDef({}), {}};
  std::string features;
  std::string name = output.name;
  if (options.part == kHead) {
    features = builder.Placeholder(options.features);
    made.signature.inputs["features"] = {features, DType::kFloat, {kUnknown, options.features}};
  } else {
    const std::optional<Place> inner = InputOfLastLayer(excerpt, output.tensor);
    const Place place = inner.value_or(excerpt.At(output.tensor));
    Require(kFloating.contains(place.tensor.dtype()),
            "the output '{}' comes from no dense layer, and is no floats to put one on", name);
    features = builder.Flattened(excerpt.Copy(place), place.tensor.dtype());
    if (inner && options.part == kFeatures) name = "features";
    for (const Port& input : signature.inputs) {
      made.signature.inputs[input.name] = {
          excerpt.Copy(excerpt.At(input.tensor)), input.dtype, input.shape, {}, input.quantization};
    }
    if (!init_op.empty()) excerpt.Copy(excerpt.At({graph.Find(SplitOutputName(init_op).first), 0}));
  }
  made.signature.outputs[name] =
      options.part == kFeatures
          ? TensorInfo{features, DType::kFloat, {kUnknown, kUnknown}}
          : TensorInfo{
                builder.Dense(features, options, made), DType::kFloat, {kUnknown, options.units}};
  made.graph = std::move(excerpt).Finish();
  for (const NodeDef& node : made.graph.nodes) {
    if (node.op.starts_with("Mutable"))
      throw Unimplemented("a model with a {} cannot get a new head", node.op);
  }
  return made;
}

}  // namespace ab
