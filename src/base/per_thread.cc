#include "base/per_thread.h"

#include <pthread.h>

#include <algorithm>
#include <vector>

namespace ab::detail {
namespace {

using ValuesOfThread = std::vector<std::weak_ptr<ThreadValues>>;

// Unlike a thread_local's, a key's destructor does not run in exit(), where waiting for a queue
// could hang, and the key may still be set while its thread ends.
pthread_key_t ThreadExitKey() {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    pthread_key_create(&made, [](void* list) {
      const std::unique_ptr<ValuesOfThread> all(static_cast<ValuesOfThread*>(list));
      for (const auto& each : *all) {
        if (const auto values = each.lock()) values->Forget(list);
      }
    });
    return made;
  }();
  return key;
}

}  // namespace

const void* ThreadValues::ThisThread() { return pthread_getspecific(ThreadExitKey()); }

void ThreadValues::ForgetAtThreadExit(const std::shared_ptr<ThreadValues>& values) {
  if (ThisThread() == nullptr)
    pthread_setspecific(ThreadExitKey(), std::make_unique<ValuesOfThread>().release());
  auto& all = *static_cast<ValuesOfThread*>(pthread_getspecific(ThreadExitKey()));
  std::erase_if(all, [&](const auto& each) { return each.expired() || each.lock() == values; });
  all.push_back(values);
}

}  // namespace ab::detail
