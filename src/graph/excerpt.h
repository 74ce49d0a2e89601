// Copies a part of a graph, which may end inside the functions that the graph calls.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "graph/function_body.h"

namespace ab {

class Excerpt {
  struct Scope;

 public:
  // A tensor of the graph, or of a call that has been opened.
  struct Place {
    Scope* scope;
    Output tensor;

    const Node& node() const { return *tensor.node; }
  };

  // The copy has placeholders for the `fed` tensors.
  Excerpt(const Graph& graph, std::vector<Output> fed);

  Place At(Output tensor) { return {&top_, tensor}; }
  Place InputOf(Place place, int index) const;
  // The op that makes the tensor. It opens the calls on the way there, which are then copied as
  // their nodes, without the effects that no copied tensor waits for.
  Place Open(Place place) const;
  bool DependsOnFeeds(Place place) const;

  // Adds its node and all that this needs, and returns the tensor's name in the copy.
  std::string Copy(Place place);
  void Add(NodeDef node) { copy_.nodes.push_back(std::move(node)); }
  // With the functions that the nodes call.
  GraphDef Finish() &&;

 private:
  struct Scope {
    std::string prefix;
    Scope* outer = nullptr;
    const Node* call = nullptr;
    FunctionBody body{};
    std::map<const Node*, std::unique_ptr<Scope>> opened{};
  };

  Place Resolved(Place place, bool opens) const;
  bool IsFed(Place place) const;
  NodeDef CopyOf(Place place, std::vector<Place>& needed) const;
  std::string NameOf(Place place) const;

  const Graph& graph_;
  const std::vector<Output> fed_;
  Scope top_;
  std::set<std::string> copied_;
  GraphDef copy_;
};

}  // namespace ab
