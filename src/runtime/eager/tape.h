// Reverse mode over eager ops.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "autodiff/adjoints.h"
#include "runtime/eager/recorder.h"

namespace ab {

// Records each op that reads a watched tensor or a result of such an op, and keeps their tensors.
// For the thread that made it.
class Tape final : public Recorder {
 public:
  // Null if there is none. With `indices`, the values are for those rows only.
  struct Gradient {
    HandlePtr values;
    HandlePtr indices;
  };

  void Watch(Handle& tensor);

  // Of the sum of `targets`. `seeds` are their gradients, or empty for ones. Outer tapes record the
  // computation, so they can give second derivatives.
  std::vector<Gradient> Differentiate(Context& context, const Handles& targets,
                                      const Handles& seeds, const Handles& sources,
                                      bool keeps_sparse);

 private:
  struct Entry {
    autodiff::Ids inputs;
    std::vector<bool> wanted;
    autodiff::Ids outputs{};  // A function's are followed by what it saved.
    // One of these three.
    InstancePtr instance{};
    std::shared_ptr<const Callable::Halves> halves{};
    std::optional<Error> error{};  // Why a function has no gradient.
  };
  class Replay;

  Handles Record(const Operation& operation, int most_outputs) override;
  Handles RecordCall(const Operation& operation, Callable& function, int most_outputs,
                     Entry& entry);
  autodiff::Id IdOf(Handle& tensor);
  bool IsWatched(const Handle& tensor) const;

  std::vector<HandlePtr> tensors_;
  std::vector<bool> is_watched_;
  std::unordered_map<const Handle*, autodiff::Id> ids_;
  std::vector<Entry> entries_;
  bool is_replaying_ = false;
};

}  // namespace ab
