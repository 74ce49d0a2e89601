#include "format/model/archive.h"

#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/file.h"
#include "base/limits.h"
#include "base/os/names.h"
#include "base/os/process.h"
#include "format/bytes/damage.h"

namespace ab {
namespace {

constexpr int64_t kTarBlock = 512;

class GzipReader {
 public:
  explicit GzipReader(const std::string& path)
      : file_(gzdopen(InputFile(Path::OfHost(path)).file().NewDescriptor(), "rb"), gzclose) {
    if (!file_) throw Error(CodeOfErrno(errno), fmt::format("cannot open '{}'", path));
  }

  std::string Read(int64_t count) {
    std::string bytes(count, '\0');
    Require(gzread(file_.get(), bytes.data(), static_cast<unsigned>(count)) == count,
            "it ends early");
    return bytes;
  }

  // The checksum comes last.
  void Finish() {
    char rest[kTarBlock];
    while (gzread(file_.get(), rest, sizeof(rest)) > 0) continue;
    int code = Z_OK;
    gzerror(file_.get(), &code);
    Require(code == Z_OK, "its checksum is wrong");
  }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

std::string_view UpToZero(std::string_view field) { return field.substr(0, field.find('\0')); }

int64_t TarNumber(std::string_view field, int base = 8) {
  // A size of 8 GiB or more is in binary.
  if (base == 8 && field.starts_with('\x80'))
    return std::accumulate(field.end() - 6, field.end(), int64_t{0},
                           [](int64_t high, uint8_t low) { return high << 8 | low; });
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  int64_t number = -1;
  std::from_chars(field.begin(), field.end(), number, base);
  Require(number >= 0, "it is compressed, but is no tar archive");
  return number;
}

// The value in a record such as "30 path=a/very/long/file/name\n". Empty if there is none.
std::string PaxValue(std::string_view records, std::string_view key) {
  while (!records.empty()) {
    const std::string_view record =
        records.substr(0, TarNumber(records.substr(0, records.find(' ')), 10));
    const size_t space = record.find(' ');
    Require(space != std::string_view::npos && record.ends_with('\n'),
            "an extended header is malformed");
    const std::string_view entry = record.substr(space + 1, record.size() - space - 2);
    if (entry.starts_with(key)) return std::string(entry.substr(key.size()));
    records.remove_prefix(record.size());
  }
  return "";
}

void CopyOut(GzipReader& archive, int64_t size, const std::string& path) {
  constexpr int64_t kChunk = 1 << 18;
  CreateFolders(Path::OfHost(path).Parent());
  std::ofstream file(os::ToPath(path), std::ios::binary);
  for (int64_t left = size; left > 0 && file; left -= kChunk)
    file << archive.Read(std::min(left, kChunk));
  file.close();
  if (!file)
    throw Error(CodeOfErrno(errno),
                fmt::format("cannot write '{}'. Set TMPDIR to a folder with room.", path));
}

void UnpackTar(GzipReader& archive, const std::string& folder) {
  std::string extended;  // What a pax header says of the next entry.
  std::string long_name;
  for (int entries = 0;; ++entries) {
    const std::string block = archive.Read(kTarBlock);
    if (block.front() == '\0') return archive.Finish();
    Require(entries < kMaxArchiveEntries, "it has more than {} entries", kMaxArchiveEntries);
    const std::string_view header = block;
    const char type = header[156];
    const bool is_file = type == '0' || type == '\0' || type == '7';
    int64_t size = TarNumber(header.substr(124, 12));
    if (type == 'x' || type == 'g' || type == 'L') {
      Require(size <= 1 << 20, "a header has {} bytes", size);
      const std::string text = archive.Read(size);
      if (type == 'x') extended = text;
      if (type == 'L') long_name = UpToZero(text);
    } else {
      const std::string_view prefix =
          UpToZero(header.substr(257, 8)) == "ustar" ? UpToZero(header.substr(345, 155)) : "";
      std::string name = long_name.empty() ? PaxValue(extended, "path=") : long_name;
      if (name.empty())
        name = fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/",
                           UpToZero(header.substr(0, 100)));
      if (const std::string large = PaxValue(extended, "size="); !large.empty())
        size = TarNumber(large, 10);
      Require(os::StaysInFolder(name), "'{}' would lie outside its folder", name);
      Require(is_file || type == '5', "'{}' is a link or a special file", name);
      size = is_file ? size : 0;
      if (is_file) CopyOut(archive, size, folder + "/" + name);
      extended = long_name = "";
    }
    archive.Read((kTarBlock - size % kTarBlock) % kTarBlock);
  }
}

}  // namespace

std::shared_ptr<const std::string> UnpackArchive(const std::string& path) {
  const std::string start = os::ToText(std::filesystem::temp_directory_path() / "anabranch-");
  const std::optional<std::string> name = os::MakeTemporaryFolder(start);
  if (!name)
    throw Error(CodeOfErrno(errno),
                fmt::format("cannot make '{}...' to unpack into. Set TMPDIR.", start));
  // A forked child must leave it to its parent.
  const auto remove = [owner = os::ProcessId()](const std::string* made) {
    std::error_code ignored;
    if (os::ProcessId() == owner) std::filesystem::remove_all(os::ToPath(*made), ignored);
    delete made;
  };
  std::shared_ptr<const std::string> folder(new std::string(*name), remove);
  GzipReader archive(path);
  Decoding(path, [&] { UnpackTar(archive, *folder); });
  return folder;
}

}  // namespace ab
