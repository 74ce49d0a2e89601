// Where the results of a run go, a batch at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/common/text.h"
#include "data/write/output_file.h"

namespace anabranch::data {

struct Result {
  std::string name;
  Tensor value;
  bool has_rows;  // If not, it is the same for every batch, like a table of class names.
};

struct Results {
  int64_t rows;
  std::vector<Result> outputs;
  std::vector<std::string> files{};  // Each row's, where a row is a file.
};

struct Written {
  std::string path;
  std::string contents;  // For people.
};

// An output's shape over all batches. Its rows must keep theirs.
class Growth {
 public:
  void Add(const Result& output);
  bool has_begun() const { return shape_.has_value(); }
  const Shape& shape() const { return *shape_; }

 private:
  std::optional<Shape> shape_;
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void Add(const Results& results) = 0;
  // Files appear only now, so a run that fails leaves the old ones.
  virtual std::vector<Written> Finish() = 0;
};

using SinkPtr = std::unique_ptr<Sink>;

SinkPtr NpySink(const std::string& folder);
// An empty path is the standard output.
SinkPtr CsvSink(const std::string& path);
SinkPtr JsonLinesSink(const std::string& path);

// Replaces each output of scores by the labels and the scores of its best `count` classes. Without
// `labels`, a class's label is its number.
Results TopClasses(const Results& results, int64_t count, const std::vector<std::string>& labels);

// An output's name may hold slashes, but its file must lie in the folder.
std::string FileStem(std::string name);

}  // namespace anabranch::data
