// Sends the library's own `new` through the budget, and leaves the host's alone.
#include <cstdlib>
#include <new>

#include "base/budget.h"

#ifdef __ELF__

// Here `new` is one function for the whole process, so the linker wraps our calls of it.
extern "C" {

void* __real__Znwm(size_t bytes);
void* __real__Znam(size_t bytes);

void* __wrap__Znwm(size_t bytes) {
  ab::RequireRoom(bytes);
  return __real__Znwm(bytes);
}

void* __wrap__Znam(size_t bytes) {
  ab::RequireRoom(bytes);
  return __real__Znam(bytes);
}

}  // extern "C"

#else

// Elsewhere a library may have its own, if it does not export it.
void* operator new(size_t bytes) {
  ab::RequireRoom(bytes);
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}

void* operator new[](size_t bytes) { return operator new(bytes); }

#endif
