#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "runtime/session/session.h"

namespace ab {

// One run of a session that is fed and fetched in steps. Each step compiles the nodes that it
// needs and that have not run, and keeps the tensors that later steps will read.
//
// A tensor after a Switch or an Enter may be dead or have many values, so it is not kept. The nodes
// that give such tensors run again in each step that needs them, unless they have an effect: then
// the second step throws UNIMPLEMENTED.
class PartialRun {
 public:
  // `whole` has every feed, fetch and target of every step.
  PartialRun(Session& session, const Session::Request& whole);

  // Throws INVALID_ARGUMENT for a feed or a fetch that was not announced or is used twice, and if
  // the step needs a feed that is still to come. The last step runs the targets that are left.
  void Step(const Session::Request& request, std::span<const Tensor> inputs,
            std::span<Tensor> outputs);

  bool is_finished() const { return unfed_.empty() && unfetched_.empty(); }

 private:
  using Key = std::pair<Node*, int>;
  using Values = std::map<Key, Tensor>;
  struct Stage;

  static Key KeyOf(Output output) { return {output.node, output.index}; }
  Output Resolve(Output output) const;
  std::vector<Node*> NodesFor(const Session::Request& request, const Values& values) const;
  Stage MakeStage(const Session::Request& request, const Values& values) const;

  Session& session_;
  std::set<Key> unfed_;
  std::set<Key> unfetched_;
  std::vector<Node*> targets_;
  std::set<Key> read_;                 // By any node of the run, or by a fetch.
  std::set<const Node*> conditional_;  // After a Switch or an Enter.
  std::set<const Node*> has_run_;
  Values values_;
};

}  // namespace ab
