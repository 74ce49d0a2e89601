// The registry of ops. To define one, see framework/op.h.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "format/proto/signature.h"

namespace ab {

class Backward;
class Call;
struct Expansion;
class Inference;
class Site;
class Symbol;

// Computes outputs from inputs. Many threads may call one kernel at once.
using Kernel = std::function<void(Call&)>;

// The gradient of each input. Those that are left out or empty have none.
using GradientRule = std::vector<Symbol> (*)(const Backward&);

// What an op does besides computing its outputs.
enum class Effect : uint8_t {
  kNone,              // It may be folded, merged with its twin, or dropped.
  kReads,             // It reads resources. It may be dropped, but not moved past a write.
  kWrites,            // Anything at all, except changing a variable's shape.
  kReplacesVariable,  // The variable in input 0 becomes input 1, or nothing if there is no input 1.
};

class OpDef {
 public:
  explicit OpDef(std::string definition);
  explicit OpDef(Signature signature);

  std::string_view name() const { return name_; }
  // Parsed on first use, which keeps loading the library quick.
  const Signature& signature() const;

  std::function<void(Inference&)> infer;
  std::function<Kernel(const Site&)> prepare;
  std::function<double(const Site&)> flops;
  int (*overwrites)(const Site&) = nullptr;
  GradientRule gradient = nullptr;
  void (*expand)(Expansion&) = nullptr;
  Effect effect = Effect::kNone;
  bool stateful = false;  // What TensorFlow's OpDef says.
  bool allocates_outputs = false;
  bool computes_in_float = false;
  bool is_elementwise = false;
  bool may_block = false;
  bool uses_files = false;
  bool needs_custom_device = false;
  // Then nothing is known of what it does to the variables that it is given.
  bool is_plugin = false;

 private:
  std::string definition_;
  std::string name_;
  mutable std::once_flag parsed_;
  mutable Signature signature_;
};

// Each adds an op that lasts as long as the process, or throws ALREADY_EXISTS. The first is for
// while the library loads, the second for any time.
OpDef& RegisterOp(std::string definition);
void RegisterLateOp(std::unique_ptr<OpDef> op);

// Null if there is no such op.
const OpDef* FindOp(std::string_view name);

// Throws NOT_FOUND.
const OpDef& GetOp(std::string_view name);

// Sorted by name. Names that start with an underscore are the compiler's own ops.
std::vector<const OpDef*> AllOps();

}  // namespace ab
