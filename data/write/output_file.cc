#include "data/write/output_file.h"

#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

// A writer locks its temporary file, so one that can be locked has no other.
bool TakeOver(FILE* file, const std::string& path) {
  struct stat own {};
  struct stat named {};
  return flock(fileno(file), LOCK_EX | LOCK_NB) == 0 && fstat(fileno(file), &own) == 0 &&
         lstat(path.c_str(), &named) == 0 && own.st_ino == named.st_ino;
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  std::error_code ignored;
  // A device or a pipe cannot be replaced.
  if (!std::filesystem::is_other(path_, ignored)) {
    OpenTemporary();
    return;
  }
  file_ = std::fopen(path_.c_str(), "wbe");
  Check(file_ != nullptr);
}

void OutputFile::OpenTemporary() {
  for (int number = 0;;) {
    const std::string name = fmt::format("{}.partial-{}", path_, number);
    std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(name.c_str(), "wbxe"), std::fclose);
    Check(file || errno == EEXIST);
    errno = 0;
    if (file && (TakeOver(file.get(), name) || errno == ENOLCK || errno == ENOSYS)) {
      temporary_ = name;
      file_ = file.release();
      return;
    }
    file.reset(std::fopen(name.c_str(), "r+be"));
    if (!file || !TakeOver(file.get(), name) || std::remove(name.c_str()) != 0) ++number;
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) std::remove(temporary_.c_str());
  if (file_ != stdout && file_ != nullptr) std::fclose(file_);
}

void OutputFile::Check(bool succeeded) const {
  if (!succeeded)
    throw Error(TF_UNKNOWN,
                fmt::format("cannot write {}: {}", path_.empty() ? "to the standard output" : path_,
                            std::strerror(errno)));
}

void OutputFile::Write(std::string_view bytes) {
  Check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
}

void OutputFile::Flush() { Check(std::fflush(file_) == 0); }

void OutputFile::Rewind() { Check(std::fseek(file_, 0, SEEK_SET) == 0); }

// It is renamed while it is still locked.
void OutputFile::Commit() {
  Flush();
  Check(temporary_.empty() || std::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
  Check(file_ == stdout || std::fclose(std::exchange(file_, nullptr)) == 0);
}

}  // namespace anabranch::data
