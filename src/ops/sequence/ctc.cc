// Decoders for connectionist temporal classification. They take logits [time, batch, classes], and
// give each of the best paths as a sparse tensor of labels [batch, longest].
#include <algorithm>

#include "base/threads.h"
#include "framework/op.h"
#include "ops/sequence/beam_search.h"

namespace ab {
namespace {

using Path = BeamSearch::Path;

void DecoderShapes(Inference& c) {
  const Shape logits = c.shape(0, 3);
  const int64_t lengths = c.shape(1, 1)[0];
  Require(logits[0] != 0 && logits[2] != 0, "the logits {} must have frames and classes", logits);
  if (!Compatible(logits[1], lengths)) {
    throw FailedPrecondition("the logits {} are for {} sequences, but there are {} lengths", logits,
                             logits[1], lengths);
  }
  const int paths = c.num_outputs() / 3;
  for (int i = 0; i < paths; ++i) {
    c.SetShape(i, {kUnknown, 2});
    c.SetShape(paths + i, {kUnknown});
    c.SetShape(2 * paths + i, {2});
  }
  c.SetShape(3 * paths, {Merge(logits[1], lengths), paths});
}

// One sequence of the batch.
class Frames {
 public:
  Frames(const Call& call, int64_t sequence)
      : logits_(call.input(0)),
        sequence_(sequence),
        count_(call.input(1).data<int32_t>()[sequence]),
        frame_(logits_.dim(2)) {
    if (count_ > logits_.dim(0)) {
      throw FailedPrecondition("sequence {} has length {}, but the logits have only {} frames",
                               sequence, count_, logits_.dim(0));
    }
  }

  int64_t count() const { return count_; }

  // Valid until the next call.
  std::span<const double> Read(int64_t time) {
    const int64_t offset = (time * logits_.dim(1) + sequence_) * logits_.dim(2);
    Dispatch<Floats>(logits_.dtype(), [&]<class T> {
      std::copy_n(logits_.data<T>() + offset, frame_.size(), frame_.data());
    });
    return frame_;
  }

 private:
  const Tensor& logits_;
  int64_t sequence_;
  int64_t count_;
  std::vector<double> frame_;
};

// Makes the sparse tensor of each sequence's path number `rank`.
void OutputLabels(Call& call, const std::vector<std::vector<Path>>& decoded, int rank) {
  std::vector<int64_t> indices;
  std::vector<int64_t> values;
  int64_t longest = 0;
  for (int64_t sequence = 0; sequence < std::ssize(decoded); ++sequence) {
    const std::vector<int64_t>& labels = decoded[sequence][rank].labels;
    for (int64_t i = 0; i < std::ssize(labels); ++i) indices.insert(indices.end(), {sequence, i});
    values.insert(values.end(), labels.begin(), labels.end());
    longest = std::max<int64_t>(longest, std::ssize(labels));
  }
  const int paths = call.num_outputs() / 3;
  call.SetOutput(rank, Tensor::Of({std::ssize(values), 2}, indices));
  call.SetOutput(paths + rank, Tensor::Vector(values));
  call.SetOutput(2 * paths + rank, Tensor::Vector<int64_t>({std::ssize(decoded), longest}));
}

// `decode` gives a sequence's best paths, one for each sparse output.
void DecodeBatch(Call& call, double cycles_per_logit,
                 FunctionRef<std::vector<Path>(Frames&)> decode) {
  const Tensor& logits = call.input(0);
  const int64_t batch = logits.dim(1);
  std::vector<std::vector<Path>> decoded(batch);
  const double cycles = cycles_per_logit * logits.dim(0) * logits.dim(2);
  ParallelFor(batch, cycles, [&](int64_t begin, int64_t end) {
    for (int64_t sequence = begin; sequence < end; ++sequence) {
      Frames frames(call, sequence);
      decoded[sequence] = decode(frames);
    }
  });

  const int paths = call.num_outputs() / 3;
  for (int rank = 0; rank < paths; ++rank) OutputLabels(call, decoded, rank);
  Tensor& scores = call.Allocate(3 * paths, {batch, paths});
  Dispatch<Floats>(scores.dtype(), [&]<class T> {
    for (int64_t i = 0; i < scores.size(); ++i) {
      scores.data<T>()[i] = static_cast<T>(decoded[i / paths][i % paths].log_probability);
    }
  });
}

void MergeRepeats(std::vector<int64_t>& labels) {
  labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
}

void DecodeGreedily(Call& call) {
  const int64_t classes = call.input(0).dim(2);
  const int64_t index = call.attrs().GetInt("blank_index");
  Require(index >= -classes && index < classes, "'blank_index' is {}, but there are {} classes",
          index, classes);
  const int64_t blank = index < 0 ? index + classes : index;
  DecodeBatch(call, 2, [&](Frames& frames) {
    Path path;
    for (int64_t time = 0; time < frames.count(); ++time) {
      const std::span<const double> logits = frames.Read(time);
      const auto best = std::ranges::max_element(logits);
      path.labels.push_back(best - logits.begin());
      path.log_probability -= *best;  // TensorFlow gives the negated sum of the logits.
    }
    if (call.attrs().GetBool("merge_repeated")) MergeRepeats(path.labels);
    std::erase(path.labels, blank);
    return std::vector<Path>{path};
  });
}

const Op kCTCGreedyDecoder =
    Define(
        "CTCGreedyDecoder(inputs: T, sequence_length: int32) -> (decoded_indices: int64, "
        "decoded_values: int64, decoded_shape: int64, log_probability: T) "
        "where merge_repeated: bool = false; blank_index: int = -1; T: {float, double} = float")
        .Shape(DecoderShapes)
        .AllocatesOutputs()
        .Kernel(DecodeGreedily);

void DecodeWithBeam(Call& call) {
  const int64_t width = call.attrs().GetInt("beam_width");
  const int64_t wanted = call.attrs().GetInt("top_paths");
  Require(wanted <= width, "'top_paths' is {}, but may not exceed 'beam_width', {}", wanted, width);
  DecodeBatch(call, 20 + 4.0 * width, [&](Frames& frames) {
    BeamSearch search(width);
    for (int64_t time = 0; time < frames.count(); ++time) search.Advance(frames.Read(time));
    std::vector<Path> paths = search.Best(wanted);
    Require(std::ssize(paths) == wanted,
            "'top_paths' is {}, but a sequence of {} frames has only {} paths", wanted,
            frames.count(), paths.size());
    if (call.attrs().GetBool("merge_repeated")) {
      for (Path& path : paths) MergeRepeats(path.labels);
    }
    return paths;
  });
}

const Op kCTCBeamSearchDecoder =
    Define(
        "CTCBeamSearchDecoder(inputs: T, sequence_length: int32) -> "
        "(decoded_indices: top_paths*int64, decoded_values: top_paths*int64, "
        "decoded_shape: top_paths*int64, log_probability: T) where beam_width: int >= 1; "
        "top_paths: int >= 1; merge_repeated: bool = true; T: {float, double} = float")
        .Shape(DecoderShapes)
        .AllocatesOutputs()
        .Kernel(DecodeWithBeam);

}  // namespace
}  // namespace ab
