#pragma once

#include <functional>
#include <map>

#include "data/read/source.h"
#include "data/write/sink.h"

namespace anabranch::data {

// Runs a source's rows on a model that may want one size of batch, or no batches at all.
class Batcher {
 public:
  struct Options {
    int64_t batch_size = 0;       // Zero: as suits the source and the model.
    bool keeps_state = false;     // Each row then follows the one before it.
    bool streams_arrays = false;  // Otherwise they are run whole, if there is no batch size.
    const ParallelDevice* device = nullptr;
  };
  using Taker = std::function<void(const Results&)>;

  Batcher(Signature signature, const Source& source, const SourceOptions& reading,
          const Options& options);

  // How many to ask the source for.
  int64_t rows() const { return rows_; }

  // The results may come in parts. If bad rows are skipped, so are those that the model refuses.
  void Run(const Batch& batch, const Taker& take);
  // What the model is given for a batch that is run at once.
  NamedTensors InputsFor(const Batch& batch) const;

 private:
  bool FitsAsItIs(const NamedTensors& inputs) const;
  void RunOrHalve(const Batch& batch, const Taker& take);
  NamedTensors Prepared(NamedTensors inputs, int64_t rows) const;
  Results Gathered(const Part& part, int64_t rows);

  Signature signature_;
  const ParallelDevice* device_;
  bool is_unbatched_;
  bool skips_;
  Notes notes_;
  int64_t fixed_rows_ = 0;
  bool holds_to_fixed_rows_ = false;
  int64_t rows_ = 0;
  std::map<std::string, Result> first_;
};

}  // namespace anabranch::data
