#include "lite/model.h"

#include <filesystem>
#include <fstream>

#include "base/os/names.h"
#include "lite/reporter.h"

using namespace anabranch::lite;

namespace {

// It is not mapped, as truncating the file would then kill the program.
std::string ContentsOf(const std::string& path) {
  std::error_code error;
  const std::filesystem::path file = os::ToPath(path);
  const size_t size = std::filesystem::file_size(file, error);
  std::string contents(error ? 0 : size, '\0');
  if (!error && !std::ifstream(file, std::ios::binary).read(contents.data(), std::ssize(contents)))
    error.assign(errno, std::generic_category());
  if (error) Refuse("cannot read '" + path + "': " + error.message());
  return contents;
}

}  // namespace

const char* TfLiteVersion() { return "2.19.0"; }

const char* TfLiteExtensionApisVersion() { return TfLiteVersion(); }

int TfLiteSchemaVersion() { return 3; }

TfLiteModel* TfLiteModelCreate(const void* bytes, size_t length) {
  return TfLiteModelCreateWithErrorReporter(bytes, length, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* bytes, size_t length,
                                                void (*reporter)(void*, const char*, va_list),
                                                void* user_data) {
  return Reporter{reporter, user_data}.Guard([&] {
    if (bytes == nullptr) Refuse("the model's bytes are null");
    const std::string_view given(static_cast<const char*>(bytes), length);
    const bool is_aligned = reinterpret_cast<uintptr_t>(bytes) % alignof(int64_t) == 0;
    return is_aligned ? new TfLiteModel(given) : new TfLiteModel(std::string(given));
  });
}

TfLiteModel* TfLiteModelCreateFromFile(const char* path) {
  return TfLiteModelCreateFromFileWithErrorReporter(path, nullptr, nullptr);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(
    const char* path, void (*reporter)(void*, const char*, va_list), void* user_data) {
  return Reporter{reporter, user_data}.Guard([&] {
    if (path == nullptr) Refuse("the model's path is null");
    return new TfLiteModel(ContentsOf(path));
  });
}

void TfLiteModelDelete(TfLiteModel* model) { delete model; }
