// People's files as batches of a signature's inputs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/read/stream.h"

namespace anabranch::data {

using Specs = std::vector<TensorSpec>;

struct Batch {
  NamedTensors tensors;
  std::vector<std::string> files{};  // Each row's, where a row is a file.
  std::vector<int64_t> classes{};    // Each row's, where sub-folders are classes.
};

struct SourceOptions {
  std::optional<bool> has_header{};  // Unless set, the file shows it.
  // A pixel becomes (value - mean) * scale. There is one of each, or one for each channel.
  std::vector<float> mean = {0};
  std::vector<float> scale = {1};
};

class Source {
 public:
  virtual ~Source() = default;

  // At most this many rows, and fewer where the rows' shapes change. Nothing at the end.
  virtual std::optional<Batch> Next(int64_t rows) = 0;
  // From 0 to 1.
  virtual double progress() const = 0;

  // Whether it is arrays, which may have no rows at all and are run whole unless the user says not.
  virtual bool is_arrays() const { return false; }
  // Whether the model takes one row at a time, without a dimension for the batch.
  virtual bool is_unbatched() const { return false; }
  virtual std::vector<std::string> class_names() const { return {}; }
};

using SourcePtr = std::unique_ptr<Source>;

// A source whose rows are made one by one.
class RowSource : public Source {
 public:
  std::optional<Batch> Next(int64_t rows) final;

 protected:
  // A batch of one row.
  virtual std::optional<Batch> NextRow() = 0;

 private:
  std::optional<Batch> waiting_;
};

// The file's format shows in its name or its first bytes. It feeds `inputs`, or those that it
// names.
SourcePtr OpenSource(const std::string& path, const Specs& inputs, const SourceOptions& options);

// The rows of several sources, side by side.
SourcePtr Zip(std::vector<std::pair<std::string, SourcePtr>> named);

// Throws if the rows' shapes differ.
Batch Concatenate(const std::vector<Batch>& batches);
Batch ReadAll(Source& source);

// One for each format.
SourcePtr OpenNpy(ByteStream bytes, const TensorSpec& input);
SourcePtr OpenNpz(ByteStream bytes, const Specs& inputs);
SourcePtr OpenTable(ByteStream bytes, const Specs& inputs, const SourceOptions& options);
SourcePtr OpenJson(ByteStream bytes, const Specs& inputs);
SourcePtr OpenTextLines(ByteStream bytes, const TensorSpec& input);
SourcePtr OpenRecords(ByteStream bytes, const Specs& inputs);
// An image or a WAV file, or a folder of them.
SourcePtr OpenMedia(const std::string& path, const TensorSpec& input, const SourceOptions& options);
bool IsMedia(std::string_view start);

}  // namespace anabranch::data
