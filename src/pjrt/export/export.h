// Specialised programs, before they are fused, as StableHLO.
#pragma once

#include <map>

#include "compiler/program.h"
#include "pjrt/export/writer.h"

namespace ab::pjrt {

enum class RuleKind : uint8_t {
  kNone,
  kPlain,
  kProduct,  // Or a convolution: worth a trip to the device on its own.
  kUpdate,   // Of the variables that are its first inputs.
};

RuleKind RuleKindOf(const OpDef& op);

// These throw UNIMPLEMENTED, naming the op, for what cannot be written.

// The op's outputs, or the first few of them. `input` is asked only for what the rule reads.
Terms WriteOp(Writer& writer, const Site& site, FunctionRef<Term(int)> input);

// The steps of a program, one at a time.
class ProgramWriter {
 public:
  ProgramWriter(Writer& writer, const Program& program) : writer_(writer), program_(program) {}

  void Set(ValueId id, Term term) { terms_[id] = std::move(term); }
  // One that no step has set stands for what its fact describes.
  void Declare(ValueId id);
  bool Has(ValueId id) const { return terms_.contains(id); }
  Term Get(ValueId id);
  void Write(const Step& step);

  // All steps, from these inputs to the outputs.
  Terms WriteAll(const Terms& inputs);

 private:
  Terms WriteLoop(const Step& step);
  Terms WriteBranches(const Step& step);

  Writer& writer_;
  const Program& program_;
  std::map<ValueId, Term> terms_;
};

// Makes each ResourceGather of a variable of known shape a read and a gather.
void SplitResourceGathers(Program& program);

// A whole module, with the variables' present values as constants.
std::string ToStableHlo(Program program);

}  // namespace ab::pjrt
