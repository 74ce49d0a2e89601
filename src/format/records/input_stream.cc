#include "format/records/input_stream.h"

#include <zlib.h>

#include <algorithm>

namespace ab {
namespace {

constexpr int64_t kStreamBlockBytes = 64 << 10;
constexpr int64_t kMostHeldBytes = int64_t{2} << 30;

}  // namespace

Compression ParseCompression(std::string_view name) {
  if (name.empty()) return Compression::kNone;
  if (name == "ZLIB") return Compression::kZlib;
  if (name == "GZIP") return Compression::kGzip;
  throw Error(
      name == "SNAPPY" ? Code::kUnimplemented : Code::kInvalidArgument,
      fmt::format("the compression '{}' is not supported. Use '', 'ZLIB' or 'GZIP'.", name));
}

InputStream::InputStream(const Path& path, Compression compression) : file_(path) {
  if (compression == Compression::kNone) return;
  constexpr int kGzipHeader = 16;
  inflater_ = std::make_unique<z_stream>();
  const int format = MAX_WBITS + (compression == Compression::kGzip ? kGzipHeader : 0);
  if (inflateInit2(inflater_.get(), format) != Z_OK) throw std::bad_alloc();
}

InputStream::~InputStream() {
  if (inflater_) inflateEnd(inflater_.get());
}

int64_t InputStream::LookAhead(int64_t count) {
  while (held() < count && HoldMore()) {
  }
  return std::min(count, held());
}

std::string InputStream::Read(int64_t count) {
  count = LookAhead(count);
  return buffer_.substr(std::exchange(start_, start_ + count), count);
}

std::string InputStream::ReadThrough(char last) {
  for (int64_t searched = 0;;) {
    const size_t found = buffer_.find(last, start_ + searched);
    if (found != std::string::npos) return Read(static_cast<int64_t>(found) + 1 - start_);
    searched = held();
    if (!HoldMore()) return Read(searched);
  }
}

void InputStream::Skip(int64_t count) {
  while (count > 0 && LookAhead(1) > 0) {
    const int64_t skipped = std::min(count, held());
    start_ += skipped;
    count -= skipped;
  }
}

bool InputStream::HoldMore() {
  if (held() > kMostHeldBytes)
    throw ResourceExhausted("'{}' has a line or a record of more than 2 GiB", path());
  if (start_ >= held()) buffer_.erase(0, std::exchange(start_, 0));
  const std::string block = inflater_ ? NextInflatedBlock() : NextBlockOfFile();
  buffer_ += block;
  return !block.empty();
}

std::string InputStream::NextBlockOfFile() {
  const int64_t count = std::min(kStreamBlockBytes, file_.size() - offset_);
  return file_.ReadAt(std::exchange(offset_, offset_ + count), count);
}

// A gzip file may be several members, one after another.
std::string InputStream::NextInflatedBlock() {
  z_stream& z = *inflater_;
  std::string block(kStreamBlockBytes, '\0');
  z.next_out = reinterpret_cast<Bytef*>(block.data());
  z.avail_out = kStreamBlockBytes;
  while (z.avail_out == kStreamBlockBytes) {
    if (z.avail_in == 0) {
      deflated_ = NextBlockOfFile();
      z.next_in = reinterpret_cast<Bytef*>(deflated_.data());
      z.avail_in = static_cast<uInt>(deflated_.size());
    }
    if (z.avail_in == 0 && !is_inside_member_) break;
    const int status = inflate(&z, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      throw DataLoss("cannot inflate '{}': {}. Check its compression type, or copy it again.",
                     path(), z.msg != nullptr ? z.msg : "it is cut short");
    }
    is_inside_member_ = status == Z_OK;
    if (!is_inside_member_) inflateReset(&z);
  }
  block.resize(block.size() - z.avail_out);
  return block;
}

}  // namespace ab
