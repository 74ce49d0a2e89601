#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/cache.h"
#include "compiler/differentiate.h"
#include "framework/call.h"

namespace ab {

// What an eager op may name besides a primitive op: a function, or a signature of a model.
class Callable {
 public:
  Callable();
  virtual ~Callable();

  virtual const Signature& signature() const = 0;

  // `attrs` are complete and the inputs have the signature's types. Many threads may call at once.
  virtual std::vector<Tensor> Run(const Attrs& attrs, std::span<const Tensor> inputs,
                                  const Environment& environment) = 0;

  // What it does, to be inlined or differentiated. Named resources in it are constants.
  virtual Program Lower(const Attrs& attrs) = 0;

  // It changes when a variable among those constants does, which outdates a copy of their values.
  virtual uint64_t Version() { return 0; }

  // The two halves of its gradient, made once for each choice of attributes and wanted inputs.
  struct Halves {
    std::shared_ptr<Callable> forward;
    std::shared_ptr<Callable> backward;
    Differentiated layout;  // Without its programs.
  };
  std::shared_ptr<const Halves> Differentiate(const Attrs& attrs, const std::vector<bool>& wanted);

 private:
  struct Gradient;
  Cache::Table<Gradient> gradients_;
};

// A function that is this program.
std::shared_ptr<Callable> MakeCallable(std::string name, Program program);

// One that is compiled for each device and set of attributes that it meets. `lower` keeps
// `signature` alive.
std::shared_ptr<Callable> MakeCallable(const Signature& signature,
                                       std::function<Program(const Attrs&)> lower);

}  // namespace ab
