// Adds nodes to a graph, briefly.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "tflite/file.h"

namespace ab::tflite {

using Outputs = std::vector<Output>;

class Builder {
 public:
  explicit Builder(Graph& graph) : graph_(graph) {}

  // Nodes with state are chained, so that they run in the order in which they were added.
  Outputs EmitAll(std::string op, const Outputs& inputs, Attrs attrs = {});
  Output Emit(std::string op, const Outputs& inputs, Attrs attrs = {}) {
    return EmitAll(std::move(op), inputs, std::move(attrs)).at(0);
  }

  Output Placeholder(DType type, const Shape& shape = Shape::UnknownRank()) {
    return Emit("Placeholder", {}, {{"dtype", type}, {"shape", shape}});
  }
  Output Constant(const Tensor& value) {
    return Emit("Const", {}, {{"dtype", value.dtype()}, {"value", value}});
  }
  Output Float(float value) { return Constant(Tensor::Scalar(value)); }
  Output Int(int32_t value) { return Constant(Tensor::Scalar(value)); }
  Output Ints(const Dims& values) {
    return Constant(Tensor::OfIntegers(DType::kInt32, {std::ssize(values)}, values));
  }

  // The graph's one VarHandleOp with that `shared_name`.
  Output Variable(Attrs attrs);

  Output SizeOfAxis(Output x, int axis) {
    return Emit("GatherV2", {Emit("Shape", {x}), Int(axis), Int(0)});
  }
  // From `begin` to `end` along one axis. They count back if negative, and an end of 0 is the last.
  Output Part(Output x, int axis, int64_t begin, int64_t end);
  Output Join(Outputs parts, int axis);
  Output Reshape(Output x, const Dims& shape) { return Emit("Reshape", {x, Ints(shape)}); }
  Output Cast(Output x, DType type) {
    return x.dtype() == type ? x : Emit("Cast", {x}, {{"DstT", type}});
  }
  Output Clip(Output x, double least, double greatest);
  Output Activated(Output x, fb::Activation activation);

  // The value, once all nodes with state so far have run.
  Output AfterEffects(Output value);
  // Adds the whole graph to its library as a function.
  FunctionName Finish(const std::string& name, const Outputs& inputs, const Outputs& outputs);
  // Adds to the library a function, which `body` builds from its arguments.
  FunctionName Define(const std::string& name, const std::vector<DType>& arguments,
                      FunctionRef<Outputs(Builder&, const Outputs&)> body) const;

  // A While, If, Case or PartitionedCall, in its stateless form unless one of the functions has
  // state.
  Outputs Call(const std::string& stateless_op, const std::string& stateful_op,
               const Outputs& inputs, Attrs attrs);

  Graph& graph() const { return graph_; }
  // The start of the next nodes' names.
  void set_scope(std::string scope) { scope_ = std::move(scope); }

 private:
  Node& Add(NodeDef def, const Outputs& inputs, bool follows_effects);

  Graph& graph_;
  std::string scope_;
  Node* last_effect_ = nullptr;
};

std::vector<DType> DTypesOf(const Outputs& tensors);

}  // namespace ab::tflite
