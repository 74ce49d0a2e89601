// A source for each format. It feeds all the inputs, or those that the file names.
#pragma once

#include "data/read/source.h"
#include "data/read/stream.h"

namespace anabranch::data {

SourcePtr OpenNpy(ByteStream bytes, const TensorSpec& input, const SourceOptions& options);
SourcePtr OpenNpz(ByteStream bytes, const Specs& inputs, const SourceOptions& options);
SourcePtr OpenTable(ByteStream bytes, const Specs& inputs, const SourceOptions& options);
SourcePtr OpenJson(ByteStream bytes, const Specs& inputs, const SourceOptions& options);
SourcePtr OpenTextLines(ByteStream bytes, const TensorSpec& input, const SourceOptions& options);
SourcePtr OpenTfRecords(ByteStream bytes, const Specs& inputs, const SourceOptions& options);
SourcePtr OpenParquet(ByteStream bytes, const Specs& inputs, const SourceOptions& options);

struct MediaFile {
  std::string path;
  std::string folder;  // The sub-folder that it is under, which names its class.
};

SourcePtr OpenMediaFiles(std::vector<MediaFile> files, const TensorSpec& input,
                         const SourceOptions& options);
// Images or sounds, one after the other.
SourcePtr OpenMediaStream(ByteStream bytes, const TensorSpec& input, const SourceOptions& options);

bool IsTfRecord(std::string_view start);
// Nothing if it is damaged. Throws if there is then no telling where the next one starts.
std::optional<std::string> ReadTfRecord(ByteStream& bytes);

}  // namespace anabranch::data
