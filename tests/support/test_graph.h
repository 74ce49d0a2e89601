// Graphs for tests, written as expressions.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/session/session.h"
#include "support/testing.h"

namespace ab {

class TestGraph;

// A tensor of a TestGraph.
struct Term {
  TestGraph* graph = nullptr;
  Node* node = nullptr;
  int index = 0;

  Output output() const { return {node, index}; }
  Term operator[](int other_output) const { return {graph, node, other_output}; }
};
using Terms = std::vector<Term>;

// An op's input: a tensor of the graph, or a value that becomes a constant.
struct Argument {
  Argument(Term given) : term(given) {}
  Argument(Tensor given) : value(std::move(given)) {}
  Argument(float scalar) : value(Tensor::Scalar(scalar)) {}
  Argument(int32_t scalar) : value(Tensor::Scalar(scalar)) {}

  Term term;
  Tensor value;
};

Tensor Int32s(const std::vector<int32_t>& values);

// Adds a node to the graph of its inputs, of which one at least must be a Term.
Term Apply(const std::string& op, const std::vector<Argument>& inputs, Attrs attrs = {},
           const Terms& after = {});
Term operator+(const Argument& a, const Argument& b);
Term operator-(const Argument& a, const Argument& b);
Term operator*(const Argument& a, const Argument& b);
Term operator/(const Argument& a, const Argument& b);

using Body = std::function<Terms(const Terms&)>;

// Adds a function, whose arguments have the types of `inputs`, to their graph.
FunctionName FunctionOf(const Terms& inputs, const Body& body);

// Control flow over functions. `body` and the branches see only the tensors that they are given.
Terms CallOf(const Terms& inputs, const Body& body);
Terms If(Term condition, const Terms& inputs, const Body& then, const Body& otherwise);
Terms Case(Term index, const Terms& inputs, const std::vector<Body>& branches);
Terms While(const Terms& inputs, const Body& condition, const Body& body);

// TF1's control flow. A loop's bodies get its variables and then its constants.
Term SwitchAndMerge(Term condition, const Terms& inputs, const Body& then, const Body& otherwise);
Terms LoopInFrame(const Terms& variables, const Terms& constants, const Body& condition,
                  const Body& body);

class TestGraph {
 public:
  explicit TestGraph(
      std::shared_ptr<FunctionLibrary> functions = std::make_shared<FunctionLibrary>());

  // A placeholder. Runs feed them all, in the order in which they were made.
  Term Input(DType dtype = DType::kFloat);
  Term Constant(const Argument& value);
  Term Variable(DType dtype = DType::kFloat);
  Term Add(const std::string& op, const std::vector<Argument>& inputs, Attrs attrs = {},
           const Terms& after = {});
  Term AddMissing(const std::string& op, Term input);

  // In the graph's one session. Fetches without outputs are run as targets.
  std::vector<Tensor> Run(const Terms& fetches, const std::vector<Tensor>& inputs = {},
                          const RunOptions& options = {});
  Tensor Fetch(Term fetch, const std::vector<Tensor>& inputs = {});
  // Runs a node for its effect, and feeds nothing.
  void Do(Term target);

  // Runs with all passes and with none, and expects the same. Returns the first way's Ops.
  std::string Compare(const Terms& fetches, const std::vector<Tensor>& inputs);

  // The steps of the program that was last compiled, without views: "Mul While(Less; AddV2)".
  const std::string& Ops() const { return ops_; }
  // How often the session has been through a stage of compiling.
  int Count(const std::string& stage) { return stages_[stage]; }

  Graph& graph() { return *graph_; }
  Session& session() { return session_; }

 private:
  std::vector<Tensor> RunIn(Session& session, const Terms& fetches,
                            const std::vector<Tensor>& inputs, const RunOptions& options) const;
  std::string NewName() const;

  std::shared_ptr<Graph> graph_;
  std::vector<Output> feeds_;
  std::string ops_;
  std::map<std::string, int> stages_;
  Session session_;
};

}  // namespace ab
