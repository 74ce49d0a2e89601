// Data sets of the lines and records in files. Each path carries the permissions of the op that
// named it, whoever pulls from the data set later.
#include "dataset/define.h"
#include "format/records/tfrecord.h"

namespace ab::dataset {
namespace {

// The next string of an open file, or nothing at its end.
using ReadItem = std::function<std::optional<std::string>(InputStream&)>;

struct Files {
  std::vector<Path> paths;
  Compression compression = Compression::kNone;
  std::vector<int64_t> offsets;  // The bytes to pass over in each.
  ReadItem read;
};

Files FilesOf(const Arguments& in, ReadItem read) {
  const Tensor& names = in.call().input(0);
  Require(names.rank() <= 1, "'filenames' is {}, but must be a scalar or a vector", names);
  Require(in.Int("buffer_size") >= -1, "'buffer_size' must not be negative");
  Files files{{}, Compression::kNone, std::vector<int64_t>(names.size()), std::move(read)};
  for (const String& name : names.values<String>())
    files.paths.push_back(in.call().PathOf(std::string(name.view())));
  for (const Tensor& kind : in.List("compression_type"))
    files.compression = ParseCompression(kind.scalar<String>());
  return files;
}

// After an error it goes on with the next file.
Recipe ItemsOf(Files given) {
  return {kUncounted, [files = std::make_shared<const Files>(std::move(given))]() -> Pull {
            return [files, next = size_t{0}, open = std::shared_ptr<InputStream>()](
                       const Environment& environment) mutable -> MaybeElement {
              while (open || next < files->paths.size()) {
                environment.CheckAlive();
                std::shared_ptr<InputStream> stream = std::move(open);
                if (!stream) {
                  stream = std::make_shared<InputStream>(files->paths[next++], files->compression);
                  stream->Skip(files->offsets[next - 1]);
                }
                if (const std::optional<std::string> item = files->read(*stream)) {
                  open = std::move(stream);
                  return Element{Tensor::Scalar<String>(*item)};
                }
              }
              return std::nullopt;
            };
          }};
}

Op DefineReader(std::string_view name, std::string_view inputs, Recipe (*make)(const Arguments&)) {
  return DefineDataset(fmt::format("{}(filenames: string, {})", name, inputs), "", kMetadataAttr,
                       make)
      .Stateful(Effect::kReads)
      .UsesFiles();
}

Recipe TextLines(const Arguments& in) {
  return ItemsOf(FilesOf(in, [](InputStream& stream) -> std::optional<std::string> {
    std::string line = stream.ReadThrough('\n');
    std::erase(line, '\r');  // Wherever it stands, as in TensorFlow.
    if (line.empty()) return std::nullopt;
    if (line.ends_with('\n')) line.pop_back();
    return line;
  }));
}

const Op kTextLineDataset =
    DefineReader("TextLineDataset", "compression_type: string, buffer_size: int64", TextLines);

Recipe Records(const Arguments& in) {
  Files files = FilesOf(in, ReadTfRecord);
  for (const Tensor& offsets : in.List("byte_offsets")) {
    if (offsets.size() == 0) continue;
    Require(std::cmp_equal(offsets.size(), files.paths.size()),
            "there are {} 'byte_offsets' for {} files", offsets.size(), files.paths.size());
    std::ranges::copy(offsets.values<int64_t>(), files.offsets.begin());
  }
  return ItemsOf(std::move(files));
}

const Op kTfRecordDataset =
    DefineReader("TFRecordDataset", "compression_type: string, buffer_size: int64", Records);
const Op kTfRecordDatasetV2 =
    DefineReader("TFRecordDatasetV2",
                 "compression_type: string, buffer_size: int64, byte_offsets: int64", Records);

Recipe FixedLengthRecords(const Arguments& in) {
  const int64_t size = in.Positive("record_bytes");
  const int64_t header = in.Int("header_bytes");
  const int64_t footer = in.Int("footer_bytes");
  Require(header >= 0 && footer >= 0, "'header_bytes' and 'footer_bytes' must not be negative");
  Files files = FilesOf(in, [=](InputStream& stream) -> std::optional<std::string> {
    const int64_t ahead = stream.LookAhead(CheckedAdd(size, footer));
    if (ahead == footer) return std::nullopt;
    Require(ahead == size + footer,
            "'{}' does not hold whole records of {} bytes between its header and its footer",
            stream.path(), size);
    return stream.Read(size);
  });
  std::ranges::fill(files.offsets, header);
  return ItemsOf(std::move(files));
}

const Op kFixedLengthRecordDataset = DefineReader(
    "FixedLengthRecordDataset",
    "header_bytes: int64, record_bytes: int64, footer_bytes: int64, buffer_size: int64",
    FixedLengthRecords);
const Op kFixedLengthRecordDatasetV2 =
    DefineReader("FixedLengthRecordDatasetV2",
                 "header_bytes: int64, record_bytes: int64, footer_bytes: int64, "
                 "buffer_size: int64, compression_type: string",
                 FixedLengthRecords);

}  // namespace
}  // namespace ab::dataset
