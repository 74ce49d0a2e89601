// Everything needed to define an op. An op's signature, shape rule and kernel stand together:
//
//   const Op kL2Loss = Define("L2Loss(t: T) -> (output: T) where T: floating")
//       .Shape(ScalarShape)
//       .Kernel<Floats>([]<class T>(Call& call) {
//         T sum = 0;
//         for (const T x : call.input(0).values<T>()) sum += x * x;
//         call.output(0).scalar<T>() = sum / 2;
//       });
//
// framework/definition.h gives the language of the signature. Dtypes and attributes have been
// checked against it before anything else runs.
//
// The shape rule (framework/site.h) checks the shapes and gives the outputs'. It is the only place
// that does: it has run, on the real shapes, before a kernel is prepared. A kernel
// (framework/call.h) then finds its outputs allocated, and is skipped if they are all empty.
//
// An op with work to do once for each set of shapes, such as choosing an algorithm, reading
// attributes or packing constant weights, uses Prepare and returns its kernel from there.
#pragma once

#include <string>
#include <utility>

#include "framework/call.h"      // IWYU pragma: export
#include "framework/gradient.h"  // IWYU pragma: export
#include "framework/site.h"      // IWYU pragma: export

namespace ab {

// The handle through which a registered op is filled in.
class Op {
 public:
  explicit Op(OpDef& def) : def_(&def) {}

  Op Shape(std::function<void(Inference&)> rule) const;

  // `Kernel(const Site&)`. The Site does not outlive the call.
  Op Prepare(std::function<ab::Kernel(const Site&)> prepare) const;
  Op Kernel(ab::Kernel kernel) const;

  // The same for generic lambdas, `[]<class T>(const Site&) -> Kernel` and `[]<class T>(Call&)`.
  // T is the instance's main_type and must be in List. These imply ComputesInFloat.
  template <class List, class F>
  Op Prepare(F prepare) const {
    return ComputesInFloat().Prepare([prepare](const Site& site) {
      return Dispatch<List>(site.instance().main_type, [&]<class T>() -> ab::Kernel {
        return prepare.template operator()<T>(site);
      });
    });
  }
  template <class List, class F>
  Op Kernel(F /*kernel*/) const {
    return ComputesInFloat().Prepare([](const Site& site) -> ab::Kernel {
      return Dispatch<List>(site.instance().main_type, []<class T> { return &RunAs<T, F>; });
    });
  }

  // Half and bfloat16 inputs reach the kernel as floats, and its float outputs are rounded back.
  Op ComputesInFloat() const;

  // The kernel makes its own outputs, because their shapes depend on data or because it passes on
  // or keeps a tensor. The rule then says only what it can.
  Op AllocatesOutputs() const;

  // The op is stateful in TensorFlow's terms, and has this effect.
  Op Stateful(Effect effect = Effect::kWrites) const;
  // It has this effect although TensorFlow does not call it stateful, like ops on references.
  Op HasEffect(Effect effect) const;

  // Each element of its output follows from the inputs' elements at that place.
  Op Elementwise() const;

  // Its first output may lie where the input that `which` names does, which has the same size.
  // With -1, none.
  Op MayOverwrite(int (*which)(const Site&)) const;

  // The kernel may wait for another thread.
  Op MayBlock() const;

  // The kernel reads or writes files, which it names through Call::PathOf.
  Op UsesFiles() const;

  // Only a custom device can run it, even if none of its inputs is there.
  Op NeedsCustomDevice() const;

  // It has no kernel, as lowering puts other ops in its place. See compiler/expansion.h.
  Op Expand(void (*rule)(Expansion&)) const;

  // See framework/gradient.h.
  Op Gradient(GradientRule rule) const;

  // Floating-point operations in one run, for profiles.
  Op Flops(std::function<double(const Site&)> count) const;

 private:
  template <class T, class F>
  static void RunAs(Call& call) {
    F{}.template operator()<T>(call);
  }

  OpDef* def_;
};

Op Define(std::string definition);

// Common shape rules.
void SameShape(Inference& c);       // Output 0 is shaped like input 0.
void ScalarShape(Inference& c);     // Every output is a scalar.
void BroadcastShape(Inference& c);  // Output 0 is inputs 0 and 1 broadcast together.

}  // namespace ab
