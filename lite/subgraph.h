#pragma once

#include "anabranch/cpp/model.h"
#include "lite/port.h"

namespace anabranch::lite {

// A subgraph that a program can call, with its inputs and outputs.
class Subgraph {
 public:
  // The signature's ports are named by their indices. The layout must outlive this.
  Subgraph(const SubgraphLayout& layout, Signature signature);

  const SubgraphLayout& layout() const { return layout_; }
  // Throws unless it is an input or an output.
  Port& port(int index);

  void Resize(int index, std::span<const int> dims);
  void UseMemory(int index, const TfLiteCustomAllocation& memory);
  // False if nothing has changed since it last did so.
  bool Allocate();
  void Run();

 private:
  // Ports with their names in the signature.
  struct Side {
    std::vector<Port*> ports;
    std::vector<const char*> names;
  };

  // For AB_SignatureRun's arguments up to the count of outputs.
  template <class F>
  std::vector<std::optional<Tensor>> Call(Tensor (Port::*value)() const, const F& function);

  const SubgraphLayout& layout_;
  const Signature signature_;
  std::map<int, Port> ports_;
  Side inputs_;
  Side outputs_;
  bool is_allocated_ = false;
};

}  // namespace anabranch::lite
