#include "lite/subgraph.h"

#include <algorithm>

#include "lite/reporter.h"

namespace anabranch::lite {

Subgraph::Subgraph(const SubgraphLayout& layout, Signature signature)
    : layout_(layout), signature_(std::move(signature)) {
  // An output that is an input too has nothing to be computed.
  const auto add = [&](const std::vector<TensorSpec>& specs, Side& side) {
    for (const TensorSpec& spec : specs) {
      const int index = std::stoi(spec.name);
      const auto [place, is_new] = ports_.try_emplace(index, layout.ports.at(index));
      if (!is_new) continue;
      side.ports.push_back(&place->second);
      side.names.push_back(spec.name.c_str());
    }
  };
  add(signature_.inputs(), inputs_);
  add(signature_.outputs(), outputs_);
}

Port& Subgraph::port(int index) {
  const auto found = ports_.find(index);
  if (found == ports_.end()) {
    throw Error(TF_UNIMPLEMENTED,
                "tensor " + std::to_string(index) +
                    " is no input or output. The others are fused away, and cannot be had.");
  }
  return found->second;
}

void Subgraph::Resize(int index, std::span<const int> dims) {
  Port& input = port(index);
  if (std::ranges::equal(dims, DimsOf(input.dims))) return;
  input.Resize(dims);
  is_allocated_ = false;
}

void Subgraph::UseMemory(int index, const TfLiteCustomAllocation& memory) {
  Port& chosen = port(index);
  chosen.UseMemory(memory);
  is_allocated_ = is_allocated_ && memory.bytes >= chosen.bytes;
}

template <class F>
std::vector<std::optional<Tensor>> Subgraph::Call(Tensor (Port::*value)() const,
                                                  const F& function) {
  std::vector<Tensor> values;
  std::vector<TF_Tensor*> fed;
  for (const Port* input : inputs_.ports)
    fed.push_back(values.emplace_back((input->*value)()).get());
  std::vector<TF_Tensor*> given(outputs_.ports.size());
  std::vector<std::optional<Tensor>> results(given.size());
  detail::Call(function, signature_.get(), inputs_.names.data(), fed.data(),
               static_cast<int>(fed.size()), outputs_.names.data(), given.data(),
               static_cast<int>(given.size()));
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] != nullptr) results[i].emplace(given[i]);
  }
  return results;
}

bool Subgraph::Allocate() {
  if (is_allocated_) return false;
  for (Port* input : inputs_.ports) input->Allocate();
  for (size_t i = 0; const auto& blank : Call(&Port::Blank, AB_SignaturePrepare)) {
    Port& output = *outputs_.ports[i++];
    // One whose shape depends on the data has the file's until then, which is mostly right.
    blank ? output.Fit(*blank) : output.Allocate();
  }
  is_allocated_ = true;
  return true;
}

void Subgraph::Run() {
  if (!is_allocated_) {
    throw Error(TF_FAILED_PRECONDITION,
                "the tensors are not allocated. Allocate them first, and again after resizing.");
  }
  const auto run = [](auto signature, auto input_names, auto inputs, int num_inputs,
                      auto output_names, auto outputs, int num_outputs, TF_Status* status) {
    AB_SignatureRun(signature, input_names, inputs, num_inputs, output_names, outputs, num_outputs,
                    nullptr, status);
  };
  for (size_t i = 0; const auto& result : Call(&Port::Read, run))
    outputs_.ports[i++]->Write(*result);
}

}  // namespace anabranch::lite
