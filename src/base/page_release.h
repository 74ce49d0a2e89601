#pragma once

#include <memory>

namespace ab {

// While it lasts, the large blocks that this thread frees go back to the system. Otherwise the C
// library keeps them for reuse, which suits a run's tensors and not the weights of a freed model.
class ScopedPageRelease {
 public:
  ScopedPageRelease() { ++depth_; }
  ScopedPageRelease(const ScopedPageRelease&) = delete;
  ScopedPageRelease& operator=(const ScopedPageRelease&) = delete;
  ~ScopedPageRelease() { --depth_; }

  static bool IsInForce() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

// For an owner of weights that any thread may be the last to let go of.
template <class T, class... Args>
std::shared_ptr<T> MakeSharedThatReleasesPages(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [](T* object) {
            const ScopedPageRelease release;
            delete object;
          }};
}

}  // namespace ab
