// What the files of this folder share.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "capi/common/values.h"
#include "framework/op.h"
#include "framework/variable.h"
#include "tensorflow/c/kernels_experimental.h"

struct TF_OpKernelConstruction {
  const ab::OpInstance& instance;
  TF_Status failure{};
};

// One call of a kernel.
struct TF_OpKernelContext {
  explicit TF_OpKernelContext(ab::Call& running) : call(running) {}

  // Each throws OUT_OF_RANGE.
  const ab::Tensor& Input(int index) const;
  ab::DType OutputType(int index) const;

  // The indices [first, second) of a named input.
  std::pair<int, int> InputRange(std::string_view name) const;
  // What TF_GetInput gives.
  ab::Tensor ValueOf(int index);
  // The elements of the variable that an input stands for, to be changed in place.
  ab::Tensor Borrow(int index);
  void SetOutput(int index, ab::Tensor value);

  // Counts the work that goes on after the kernel's function has returned.
  void Defer(int change);
  // Waits for that work, and throws what the kernel has reported.
  void Finish();

  ab::Call& call;
  std::mutex mutex;
  std::condition_variable finished;
  int deferred = 0;
  TF_Status failure;
  std::map<ab::Variable*, ab::Tensor> borrowed;
};

namespace ab::capi {

// What a library registers while it loads, on this thread.
struct Loading {
  static Loading*& Current();

  std::vector<const Signature*> ops{};
  int kernels = 0;
  std::optional<Error> error{};
};

// Guard, for a registration: its error fails the library that is loading too.
void GuardRegistration(TF_Status* status, FunctionRef<void()> body) noexcept;

// Runs the kernel that a plugin has registered for the call's op and types.
void RunPluginKernel(Call& call);

// Calls a library's TF_InitGraph, and registers the optimizer that it describes.
void RegisterOptimizerOf(const std::string& path, void* init_graph);

// Copies strings into a client's `storage`, and gives their places.
void StoreStrings(std::span<const std::string> strings, char** values, size_t* lengths, int room,
                  void* storage, size_t storage_size);

inline TF_StringView ViewOf(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace ab::capi
