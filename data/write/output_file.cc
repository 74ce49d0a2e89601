#include "data/write/output_file.h"

#include <cstring>
#include <utility>

#include "data/common/text.h"

namespace anabranch::data {
namespace {

// A writer locks its temporary file, so one that can be locked has no other.
bool TakeOver(const os::File& file, const std::string& path) {
  return file && file.Lock(false) && file.IsAt(path.c_str());
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  using enum os::FileStatus::Kind;
  if (path_.empty()) return;
  // A device or a pipe cannot be replaced.
  const std::optional<os::FileStatus> old = os::StatusOf(path_.c_str());
  held_ = old && (old->kind == kPipe || old->kind == kOther)
              ? os::File(path_.c_str(), os::File::kWrite)
              : OpenTemporary();
  file_ = held_ ? held_.NewStream() : nullptr;
  Check(file_ != nullptr);
}

os::File OutputFile::OpenTemporary() {
  for (int number = 0;;) {
    const std::string name = fmt::format("{}.partial-{}", path_, number);
    os::File file(name.c_str(), os::File::kCreate);
    Check(file || errno == EEXIST);
    errno = 0;
    if (TakeOver(file, name) || errno == ENOLCK || errno == ENOSYS) {
      temporary_ = name;
      return file;
    }
    file = os::File(name.c_str(), os::File::kInspect);
    if (!TakeOver(file, name) || !os::Unlink(name.c_str())) ++number;
  }
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) os::Unlink(temporary_.c_str());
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
  Check(temporary_.empty() || os::Rename(temporary_.c_str(), path_.c_str()));
  temporary_.clear();
  held_ = {};
  Check(file_ == stdout || std::fclose(std::exchange(file_, nullptr)) == 0);
}

}  // namespace anabranch::data
