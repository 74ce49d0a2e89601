#include "base/os/threading.h"

#include <process.h>

#include <new>

#include "base/os/windows/win32.h"

extern "C" __declspec(dllimport) BOOLEAN NTAPI RtlDllShutdownInProgress();

namespace os {
namespace {

// The system's callback is told only the value.
struct Slot {
  void* value;
  void (*at_thread_end)(void*);
};

// The pool's threads, and a key's callback, outlive a FreeLibrary.
[[maybe_unused]] const bool kIsPinned = [] {
  HMODULE self = nullptr;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            reinterpret_cast<const wchar_t*>(&OwnCores), &self) != 0;
}();

}  // namespace

constinit const char* single_threaded_flag = "";

// A mask covers one group of up to 64. A process that may use all of it may use the others too.
CoreSet OwnCores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all) return own;
  return ~(~CoreSet() << GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

void AlsoRunOn(std::thread::native_handle_type /*thread*/, const CoreSet& /*cores*/) {}

std::optional<int64_t> QuotaCores(const std::string& /*root*/) { return std::nullopt; }

void NameThisThread(const char* name) {
  std::array<wchar_t, 32> wide{};
  MultiByteToWideChar(CP_UTF8, 0, name, -1, wide.data(), wide.size() - 1);
  SetThreadDescription(GetCurrentThread(), wide.data());
}

// Handlers get threads of their own here.
ScopedSignalBlock::ScopedSignalBlock() {}

ScopedSignalBlock::~ScopedSignalBlock() {}

bool OnFork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {
  return true;
}

ThreadKey::ThreadKey(void (*at_thread_end)(void*)) : at_thread_end_(at_thread_end) {
  key_ = FlsAlloc([](void* slot) {
    if (slot == nullptr || RtlDllShutdownInProgress()) return;
    const Slot last = std::exchange(*static_cast<Slot*>(slot), Slot{});
    if (last.value != nullptr) last.at_thread_end(last.value);
    delete static_cast<Slot*>(slot);
  });
}

void* ThreadKey::Get() const {
  const auto* slot = static_cast<Slot*>(FlsGetValue(static_cast<DWORD>(key_)));
  return slot == nullptr ? nullptr : slot->value;
}

void ThreadKey::Set(void* value) const {
  auto* slot = static_cast<Slot*>(FlsGetValue(static_cast<DWORD>(key_)));
  if (slot == nullptr) FlsSetValue(static_cast<DWORD>(key_), slot = new Slot);
  *slot = {value, at_thread_end_};
}

bool SizedThread::Start(size_t stack_bytes, size_t /*guard_bytes*/) {
  const auto body = [](void* self) -> unsigned {
    static_cast<SizedThread*>(self)->work(static_cast<SizedThread*>(self)->argument);
    return 0;
  };
  handle = std::bit_cast<HANDLE>(_beginthreadex(nullptr, static_cast<unsigned>(stack_bytes), body,
                                                this, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr));
  return handle != nullptr;
}

void SizedThread::Join() const {
  WaitForSingleObject(handle, INFINITE);
  CloseHandle(handle);
}

}  // namespace os
