// The part of PJRT's C interface that we use, as of its version 0.81. Each function takes one
// struct, which begins with a Header. The members of those below follow it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ab::pjrt::c {

struct Buffer;
struct Client;
struct Device;
struct Error;
struct Event;
struct Executable;

struct Header {
  size_t struct_size = 0;
  void* extensions = nullptr;
};

inline constexpr int kMajorVersion = 0;
// From this one on, plugins read the attributes that we write.
inline constexpr int kLeastMinorVersion = 42;

// The functions follow it. Each struct has the place of its own as kFunction.
struct Api {
  Header header;
  Header version_header;
  int major_version;
  int minor_version;
};
using Function = Error* (*)(void*);
inline constexpr int kFunctionsUsed = 71;

template <int kPlace, class T>
struct Act {
  static constexpr int kFunction = kPlace;
  T* object;
};
using DestroyError = Act<0, Error>;
using DestroyEvent = Act<5, Event>;
using AwaitEvent = Act<8, Event>;
using DestroyClient = Act<11, Client>;
using DestroyExecutable = Act<50, Executable>;
using DestroyBuffer = Act<58, Buffer>;

struct ErrorMessage {
  static constexpr int kFunction = 1;
  Error* error;
  const char* message = nullptr;
  size_t size = 0;
};

struct ErrorCode {
  static constexpr int kFunction = 2;
  Error* error;
  int code = 0;  // TensorFlow's numbers.
};

struct Initialize {
  static constexpr int kFunction = 3;
};

struct NamedValue {
  enum Type : int { kString, kInt, kInts, kFloat, kBool };  // NOLINT(performance-enum-size)

  Header header{sizeof(NamedValue)};
  const char* name = nullptr;
  size_t name_size = 0;
  Type type = kString;
  union {
    const char* text = nullptr;
    int64_t integer;
    float real;
    bool flag;
  };
  size_t size = 1;
};

struct CreateClient {
  static constexpr int kFunction = 10;
  const NamedValue* options;
  size_t option_count;
  void* key_value_store[4] = {};
  Client* client = nullptr;
};

struct PlatformName {
  static constexpr int kFunction = 12;
  Client* client;
  const char* name = nullptr;
  size_t size = 0;
};

struct ListDevices {
  static constexpr int kFunction = 16;
  Client* client;
  Device* const* devices = nullptr;
  size_t count = 0;
};

struct Program {
  const char* code;
  size_t code_size;
  const char* format;
  size_t format_size;
};

struct Compile {
  static constexpr int kFunction = 20;
  Client* client;
  const void* program;
  const char* options;
  size_t options_size;
  Executable* executable = nullptr;
};

struct Upload {
  static constexpr int kFunction = 22;
  Client* client;
  const void* data;
  int type;
  const int64_t* dims;
  size_t rank;
  const int64_t* strides = nullptr;
  size_t stride_count = 0;
  int semantics = 0;  // The data is copied before the call returns.
  Device* device = nullptr;
  void* memory = nullptr;
  void* layout = nullptr;
  Event* done = nullptr;
  Buffer* buffer = nullptr;
};

struct ExecuteOptions {
  void* callbacks[2] = {};
};

struct Execute {
  static constexpr int kFunction = 55;
  Executable* executable;
  const void* options;
  Buffer* const* const* arguments;
  size_t device_count;
  size_t argument_count;
  Buffer** const* results;
  Event** done;
  Device* device;
};

struct CopyToDevice {
  static constexpr int kFunction = 69;
  Buffer* buffer;
  Device* device;
  Buffer* copy = nullptr;
};

struct Download {
  static constexpr int kFunction = 70;
  Buffer* buffer;
  void* layout;
  void* data;
  size_t size;
  Event* done = nullptr;
};

// Structs only grow at their end, where zero is each member's default. A plugin refuses one that
// is shorter than it knows it, so ours have room for those of later versions.
template <class T>
struct Sized {
  Header header{sizeof(Sized)};
  T members{};
  void* later_members[32] = {};
};

}  // namespace ab::pjrt::c
