#include "base/per_thread.h"

#include <algorithm>
#include <vector>

#include "base/os/threading.h"

namespace ab::detail {
namespace {

using ValuesOfThread = std::vector<std::weak_ptr<ThreadValues>>;

const os::ThreadKey& ThreadExitKey() {
  static const os::ThreadKey key([](void* list) {
    const std::unique_ptr<ValuesOfThread> all(static_cast<ValuesOfThread*>(list));
    for (const auto& each : *all) {
      if (const auto values = each.lock()) values->Forget(list);
    }
  });
  return key;
}

}  // namespace

const void* ThreadValues::ThisThread() { return ThreadExitKey().Get(); }

void ThreadValues::ForgetAtThreadExit(const std::shared_ptr<ThreadValues>& values) {
  if (ThisThread() == nullptr) ThreadExitKey().Set(std::make_unique<ValuesOfThread>().release());
  auto& all = *static_cast<ValuesOfThread*>(ThreadExitKey().Get());
  std::erase_if(all, [&](const auto& each) { return each.expired() || each.lock() == values; });
  all.push_back(values);
}

}  // namespace ab::detail
