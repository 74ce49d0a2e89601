#include "format/records/tfrecord.h"

#include <algorithm>

#include "format/bytes/crc32c.h"
#include "format/bytes/wire.h"

namespace ab {
namespace {

std::string ReadWithChecksum(InputStream& stream, uint64_t size) {
  std::string bytes = stream.Read(static_cast<int64_t>(std::min<uint64_t>(size, INT64_MAX)));
  const std::string stored = stream.Read(sizeof(uint32_t));
  if (stored.size() < sizeof(uint32_t))
    throw DataLoss("'{}' is cut short within a record. Copy it again.", stream.path());
  if (std::string_view checksum = stored; TakeFixed<uint32_t>(checksum) != MaskCrc(Crc32c(bytes))) {
    throw DataLoss("'{}' is damaged, is no TFRecord file, or has another compression type",
                   stream.path());
  }
  return bytes;
}

}  // namespace

std::optional<std::string> ReadTfRecord(InputStream& stream) {
  if (stream.LookAhead(1) == 0) return std::nullopt;
  const std::string header = ReadWithChecksum(stream, sizeof(uint64_t));
  std::string_view size = header;
  return ReadWithChecksum(stream, TakeFixed<uint64_t>(size));
}

std::string AsTfRecord(std::string_view bytes) {
  std::string record;
  AppendFixed<uint64_t>(record, bytes.size());
  AppendFixed(record, MaskCrc(Crc32c(record)));
  record += bytes;
  AppendFixed(record, MaskCrc(Crc32c(bytes)));
  return record;
}

}  // namespace ab
