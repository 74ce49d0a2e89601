// What Debian's headers and archives take from a glibc newer than 2.28, made of what that has.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#pragma GCC visibility push(hidden)

// Of 2.32. Zero is always safe.
char __libc_single_threaded = 0;

// Of 2.33. On 64-bit systems the kernel's struct is the C library's, under both its names.
static int StatAt(int folder, const char* path, void* status, int flags) {
  return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}
int stat(const char* path, struct stat* status) { return StatAt(AT_FDCWD, path, status, 0); }
int stat64(const char* path, struct stat64* status) { return StatAt(AT_FDCWD, path, status, 0); }
int lstat(const char* path, struct stat* status) {
  return StatAt(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
int lstat64(const char* path, struct stat64* status) {
  return StatAt(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
int fstat(int file, struct stat* status) { return (int)syscall(SYS_fstat, file, status); }
int fstat64(int file, struct stat64* status) { return (int)syscall(SYS_fstat, file, status); }

// Of 2.30. The C++ library's callers read their own clock again when they wake.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  const int64_t second = 1000000000;
  struct timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const int64_t nanoseconds = second + wall.tv_nsec + deadline->tv_nsec - now.tv_nsec;
  wall.tv_sec += deadline->tv_sec - now.tv_sec + nanoseconds / second - 1;
  wall.tv_nsec = nanoseconds % second;
  return pthread_cond_timedwait(condition, mutex, &wall);
}

// Of 2.36, for std::random_device.
uint32_t arc4random(void) {
  uint32_t bits = 0;
  getentropy(&bits, sizeof bits);
  return bits;
}

struct Search {
  uintptr_t address;
  void* frames;
};

static int FindFrames(struct dl_phdr_info* object, size_t size, void* argument) {
  (void)size;
  struct Search* search = argument;
  int holds_address = 0;
  search->frames = NULL;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* part = &object->dlpi_phdr[i];
    const uintptr_t start = object->dlpi_addr + part->p_vaddr;
    if (part->p_type == PT_LOAD && search->address - start < part->p_memsz) holds_address = 1;
    if (part->p_type == PT_GNU_EH_FRAME) search->frames = (void*)start;  // NOLINT(*-int-to-ptr)
  }
  return holds_address;
}

static int (*find_object_of_system)(void*, struct dl_find_object*);

// Of 2.35, for the unwinder, which reads only this field. The system's own takes no lock, which a
// fork could leave held.
int _dl_find_object(void* address, struct dl_find_object* result) {
  if (find_object_of_system != NULL) return find_object_of_system(address, result);
  struct Search search = {(uintptr_t)address, NULL};
  if (!dl_iterate_phdr(FindFrames, &search)) return -1;
  *result = (struct dl_find_object){.dlfo_eh_frame = search.frames};
  return 0;
}

static _Unwind_Reason_Code Stop(struct _Unwind_Context* frame, void* argument) {
  (void)frame, (void)argument;
  return _URC_END_OF_STACK;
}

// When a thread is ended, the system's unwinder calls into our copy, whose tables must be ready.
__attribute__((constructor)) static void PrepareUnwinder(void) {
  find_object_of_system = dlsym(RTLD_DEFAULT, "_dl_find_object");
  _Unwind_Backtrace(Stop, NULL);
}
