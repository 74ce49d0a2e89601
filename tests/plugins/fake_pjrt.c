// A PJRT plugin that compiles nothing. FAKE_PJRT may be "newer", "absent" or "empty". Otherwise it
// has one device, which takes no buffer of more than 10,000 elements.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char* message;
  int code;
} Error;

// Each function's struct, as words. The first two are its header.
typedef union {
  void* pointer;
  const char* text;
  size_t size;
  int number;
} Word;

static int Is(const char* mode) {
  const char* asked = getenv("FAKE_PJRT");
  return asked != NULL && strcmp(asked, mode) == 0;
}

static Error* Nothing(Word* arguments) {
  (void)arguments;
  return NULL;
}

static Error* Message(Word* arguments) {
  arguments[3].text = ((Error*)arguments[2].pointer)->message;
  arguments[4].size = strlen(arguments[3].text);
  return NULL;
}

static Error* Code(Word* arguments) {
  arguments[3].number = ((Error*)arguments[2].pointer)->code;
  return NULL;
}

static Error* CreateClient(Word* arguments) {
  static Error absent = {"no driver", 9};
  (void)arguments;
  return Is("absent") ? &absent : NULL;
}

static Error* PlatformName(Word* arguments) {
  arguments[3].text = "cuda";
  arguments[4].size = 4;
  return NULL;
}

static Error* Devices(Word* arguments) {
  static void* devices[1];
  arguments[3].pointer = (void*)devices;
  arguments[4].size = Is("empty") ? 0 : 1;
  return NULL;
}

static Error* Compile(Word* arguments) {
  static Error refusal = {"there is no compiler", 12};
  (void)arguments;
  return &refusal;
}

static Error* Upload(Word* arguments) {
  static Error full = {"out of memory", 8};
  return *(int64_t*)arguments[5].pointer > 10000 ? &full : NULL;
}

static Error* Download(Word* arguments) {
  static Error lost = {"the device was lost", 15};
  (void)arguments;
  return &lost;
}

__attribute__((visibility("default"))) const void* GetPjrtApi(void) {
  static struct {
    size_t headers[4];
    int major;
    int minor;
    Error* (*functions[100])(Word*);
  } api;
  api.headers[0] = sizeof api;
  api.major = Is("newer");
  api.minor = 81;
  for (int i = 0; i < 100; ++i) api.functions[i] = Nothing;
  api.functions[1] = Message;
  api.functions[2] = Code;
  api.functions[10] = CreateClient;
  api.functions[12] = PlatformName;
  api.functions[16] = Devices;
  api.functions[20] = Compile;
  api.functions[22] = Upload;
  api.functions[70] = Download;
  return &api;
}
