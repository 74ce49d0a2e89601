#include "base/os/threading.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

#include <bit>
#include <csignal>

namespace os {

constinit const char* single_threaded_flag = "";

// Asked for now, as only a glibc from 2.32 on has it.
[[maybe_unused]] const bool kHasFlag = [] {
  const void* flag = dlsym(RTLD_DEFAULT, "__libc_single_threaded");
  if (flag != nullptr) single_threaded_flag = static_cast<const char*>(flag);
  return flag != nullptr;
}();

CoreSet OwnCores() {
#ifdef __linux__
  if (cpu_set_t own; sched_getaffinity(0, sizeof own, &own) == 0)
    return std::bit_cast<CoreSet>(own);
#endif
  return ~(~CoreSet() << std::thread::hardware_concurrency());
}

void AlsoRunOn([[maybe_unused]] pthread_t thread, [[maybe_unused]] const CoreSet& cores) {
#ifdef __linux__
  cpu_set_t all;
  if (pthread_getaffinity_np(thread, sizeof all, &all) != 0) return;
  all = std::bit_cast<cpu_set_t>(std::bit_cast<CoreSet>(all) | cores);
  pthread_setaffinity_np(thread, sizeof all, &all);
#endif
}

void NameThisThread(const char* name) {
#ifdef __APPLE__
  pthread_setname_np(name);
#else
  pthread_setname_np(pthread_self(), name);
#endif
}

ScopedSignalBlock::ScopedSignalBlock() {
  sigset_t all;
  static_assert(sizeof all <= sizeof saved_);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, reinterpret_cast<sigset_t*>(saved_.data()));
}

ScopedSignalBlock::~ScopedSignalBlock() {
  pthread_sigmask(SIG_SETMASK, reinterpret_cast<sigset_t*>(saved_.data()), nullptr);
}

bool OnFork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
  return true;
}

ThreadKey::ThreadKey(void (*at_thread_end)(void*)) : at_thread_end_(at_thread_end) {
  pthread_key_t made{};
  pthread_key_create(&made, at_thread_end);
  key_ = made;
}

void* ThreadKey::Get() const { return pthread_getspecific(key_); }

void ThreadKey::Set(void* value) const { pthread_setspecific(key_, value); }

bool SizedThread::Start(size_t stack_bytes, size_t guard_bytes) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return false;
  if (stack_bytes != 0) pthread_attr_setstacksize(&attributes, stack_bytes);
  if (guard_bytes != 0) pthread_attr_setguardsize(&attributes, guard_bytes);
  const auto body = [](void* self) -> void* {
    static_cast<SizedThread*>(self)->work(static_cast<SizedThread*>(self)->argument);
    return nullptr;
  };
  pthread_t thread{};
  const int result = pthread_create(&thread, &attributes, body, this);
  pthread_attr_destroy(&attributes);
  handle = std::bit_cast<void*>(thread);
  return result == 0;
}

void SizedThread::Join() const { pthread_join(std::bit_cast<pthread_t>(handle), nullptr); }

}  // namespace os
