// Non-maximum suppression: the best-scoring boxes that do not overlap a better one too much.
#include <cmath>
#include <limits>

#include "base/threads.h"
#include "framework/op.h"

namespace ab {
namespace {

class Box {
 public:
  // From two opposite corners: y, x, y, x.
  explicit Box(const float* corners)
      : top_(std::min(corners[0], corners[2])),
        left_(std::min(corners[1], corners[3])),
        bottom_(std::max(corners[0], corners[2])),
        right_(std::max(corners[1], corners[3])),
        area_((bottom_ - top_) * (right_ - left_)) {}

  // Intersection over union.
  float Overlap(const Box& other) const {
    if (area_ <= 0 || other.area_ <= 0) return 0;
    const float height = std::min(bottom_, other.bottom_) - std::max(top_, other.top_);
    const float width = std::min(right_, other.right_) - std::max(left_, other.left_);
    const float shared = std::max(height, 0.0F) * std::max(width, 0.0F);
    return shared / (area_ + other.area_ - shared);
  }

 private:
  float top_;
  float left_;
  float bottom_;
  float right_;
  float area_;
};

// Boxes and their scores, each a fixed number of floats after the last.
struct Proposals {
  const float* boxes;
  const float* scores;
  int64_t count;
  int64_t box_stride = 4;
  int64_t score_stride = 1;
};

struct Criteria {
  int64_t most;
  float iou_threshold;
  float score_threshold = std::numeric_limits<float>::lowest();
  float sigma = 0;  // If positive, an overlap lowers a box's score instead of removing it.
};

struct Candidate {
  float score;
  int32_t index;
  int32_t compared = 0;  // With this many of the boxes chosen so far.

  // Of equal scores, the earlier box is the better.
  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : index > other.index;
  }
};

// The chosen boxes, best first. A heap spares the sorting of the many that are never looked at.
std::vector<Candidate> Suppress(const Proposals& proposals, const Criteria& criteria) {
  Require(proposals.count <= INT32_MAX, "{} boxes are too many for int32 indices", proposals.count);
  std::vector<Candidate> heap;
  for (int32_t i = 0; i < proposals.count; ++i) {
    const float score = proposals.scores[i * proposals.score_stride];
    if (score > criteria.score_threshold) heap.push_back({score, i});
  }
  std::make_heap(heap.begin(), heap.end());
  std::vector<Candidate> chosen;
  std::vector<Box> chosen_boxes;
  while (!heap.empty() && std::ssize(chosen) < criteria.most) {
    std::pop_heap(heap.begin(), heap.end());
    Candidate best = heap.back();
    heap.pop_back();
    const Box box(proposals.boxes + best.index * proposals.box_stride);
    const float score_before = best.score;
    bool alive = true;
    for (int64_t j = std::ssize(chosen) - 1; j >= best.compared && alive; --j) {
      const float overlap = box.Overlap(chosen_boxes[j]);
      if (criteria.sigma > 0) {
        best.score *= std::exp(-0.5F / criteria.sigma * overlap * overlap);
        alive = best.score > criteria.score_threshold;
      } else {
        alive = !(overlap > criteria.iou_threshold);
      }
    }
    if (!alive) continue;
    if (best.score == score_before) {
      chosen.push_back(best);
      chosen_boxes.push_back(box);
    } else {
      best.compared = static_cast<int32_t>(chosen.size());
      heap.push_back(best);
      std::push_heap(heap.begin(), heap.end());
    }
  }
  return chosen;
}

void CheckIouThreshold(float threshold) {
  Require(threshold >= 0 && threshold <= 1, "'iou_threshold' must be from 0 to 1, not {}",
          threshold);
}

int64_t CheckedMaxOutputSize(int64_t size) {
  Require(size >= 0, "'max_output_size' cannot be {}", size);
  return size;
}

// Each version adds an input to the one before, except V4, which adds padding and a count.
Criteria ReadCriteria(const Call& call) {
  const auto scalar = [&](int input) { return call.input(input).scalar<float>(); };
  Criteria criteria = {CheckedMaxOutputSize(call.input(2).scalar<int32_t>()),
                       call.num_inputs() > 3 ? scalar(3) : call.attrs().GetFloat("iou_threshold")};
  if (call.num_inputs() > 4) criteria.score_threshold = scalar(4);
  if (call.num_inputs() > 5) criteria.sigma = scalar(5);
  CheckIouThreshold(criteria.iou_threshold);
  Require(criteria.sigma >= 0, "'soft_nms_sigma' cannot be {}", criteria.sigma);
  return criteria;
}

void SuppressionShape(Inference& c) {
  const Shape boxes = c.shape(0, 2);
  const Shape scores = c.shape(1, 1);
  Require(Compatible(boxes, {scores[0], 4}),
          "'boxes' is {}, but needs a row of 4 for each of the scores, which are {}", boxes,
          scores);
  for (int i = 2; i < c.num_inputs(); ++i) c.shape(i, 0);
  c.SetShape(0, {kUnknown});
  if (c.num_outputs() == 1) return;
  const bool is_known = c.attrs().GetBool("pad_to_max_output_size") && c.constant(2) != nullptr;
  const int64_t size = is_known ? CheckedMaxOutputSize(c.constant(2)->ToInteger()) : kUnknown;
  for (int i = 0; i < c.num_outputs() - 1; ++i) c.SetShape(i, {size});
  c.SetShape(c.num_outputs() - 1, {});
}

void SuppressionKernel(Call& call) {
  const Criteria criteria = ReadCriteria(call);
  const std::vector<Candidate> chosen = Suppress(
      {call.input(0).data<float>(), call.input(1).data<float>(), call.input(1).size()}, criteria);
  int64_t size = std::ssize(chosen);
  if (call.num_outputs() > 1) {
    call.SetOutput(call.num_outputs() - 1, Tensor::Scalar(static_cast<int32_t>(size)));
    if (call.attrs().GetBool("pad_to_max_output_size")) size = criteria.most;
  }
  call.SetOutput(0, Tensor::Zeros(DType::kInt32, {size}));
  std::ranges::transform(chosen, call.output(0).data<int32_t>(), &Candidate::index);
  if (call.num_outputs() > 2) {
    call.SetOutput(1, Tensor::Zeros(DType::kFloat, {size}));
    std::ranges::transform(chosen, call.output(1).data<float>(), &Candidate::score);
  }
}

Op DefineSuppression(std::string definition) {
  return Define(std::move(definition))
      .Shape(SuppressionShape)
      .AllocatesOutputs()
      .ComputesInFloat()
      .Kernel(SuppressionKernel);
}

const Op kNonMaxSuppression = DefineSuppression(
    "NonMaxSuppression(boxes: float, scores: float, max_output_size: int32) -> "
    "(selected_indices: int32) where iou_threshold: float = 0.5");

const Op kNonMaxSuppressionV2 = DefineSuppression(
    "NonMaxSuppressionV2(boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold) "
    "-> (selected_indices: int32) where T: {half, float} = float; "
    "T_threshold: {half, float} = float");

const Op kNonMaxSuppressionV3 = DefineSuppression(
    "NonMaxSuppressionV3(boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold, "
    "score_threshold: T_threshold) -> (selected_indices: int32) where T: {half, float} = float; "
    "T_threshold: {half, float} = float");

const Op kNonMaxSuppressionV4 = DefineSuppression(
    "NonMaxSuppressionV4(boxes: T, scores: T, max_output_size: int32, iou_threshold: T_threshold, "
    "score_threshold: T_threshold) -> (selected_indices: int32, valid_outputs: int32) where "
    "T: {half, float} = float; T_threshold: {half, float} = float; "
    "pad_to_max_output_size: bool = false");

const Op kNonMaxSuppressionV5 = DefineSuppression(
    "NonMaxSuppressionV5(boxes: T, scores: T, max_output_size: int32, iou_threshold: T, "
    "score_threshold: T, soft_nms_sigma: T) -> (selected_indices: int32, selected_scores: T, "
    "valid_outputs: int32) where T: {half, float} = float; pad_to_max_output_size: bool = false");

// The proposals for one class of one image. Classes have their own boxes, or all share one set.
Proposals ProposalsOf(const Call& call, int64_t image, int64_t label) {
  const Tensor& boxes = call.input(0);
  const Tensor& scores = call.input(1);
  const int64_t count = boxes.dim(1);
  return {boxes.data<float>() + (image * count * boxes.dim(2) + label % boxes.dim(2)) * 4,
          scores.data<float>() + image * count * scores.dim(2) + label, count, boxes.dim(2) * 4,
          scores.dim(2)};
}

// Writes the best of an image's boxes over all its classes.
void WriteDetections(Call& call, int64_t image, std::span<const std::vector<Candidate>> classes) {
  struct Detection {
    Candidate box;
    int64_t label;
  };
  std::vector<Detection> all;
  for (int64_t label = 0; label < std::ssize(classes); ++label) {
    for (const Candidate& box : classes[label]) all.push_back({box, label});
  }
  const int64_t room = call.output(1).dim(1);
  const int64_t count = std::min(room, std::ssize(all));
  std::partial_sort(all.begin(), all.begin() + count, all.end(), [](const auto& a, const auto& b) {
    return a.box.score == b.box.score && a.label != b.label ? a.label < b.label : b.box < a.box;
  });
  const bool clip = call.attrs().GetBool("clip_boxes");
  for (int64_t i = 0; i < count; ++i) {
    const Proposals proposals = ProposalsOf(call, image, all[i].label);
    const float* box = proposals.boxes + all[i].box.index * proposals.box_stride;
    const int64_t at = image * room + i;
    std::transform(box, box + 4, call.output(0).data<float>() + 4 * at,
                   [&](float edge) { return clip ? std::clamp(edge, 0.0F, 1.0F) : edge; });
    call.output(1).data<float>()[at] = all[i].box.score;
    call.output(2).data<float>()[at] = static_cast<float>(all[i].label);
  }
  call.output(3).data<int32_t>()[image] = static_cast<int32_t>(count);
}

void CombinedShape(Inference& c) {
  const Shape boxes = c.shape(0, 4);
  const Shape scores = c.shape(1, 3);
  Require(Compatible(boxes, Concat(scores, {4})) || Compatible(boxes, {scores[0], scores[1], 1, 4}),
          "'boxes' is {}, but for scores of {} must be [batch, boxes, 1 or classes, 4]", boxes,
          scores);
  for (int i = 2; i < c.num_inputs(); ++i) c.shape(i, 0);
  const auto set_shapes = [&, batch = Merge(boxes[0], scores[0])](int64_t room) {
    c.SetShape(0, {batch, room, 4});
    c.SetShape(1, {batch, room});
    c.SetShape(2, {batch, room});
    c.SetShape(3, {batch});
  };
  set_shapes(kUnknown);
  for (const int input : {2, 3}) {
    Require(c.Int(input) > 0, "'{}' must be positive, not {}", c.input_name(input), c.Int(input));
  }
  // kUnknown is less than any size, so the minimum keeps it.
  set_shapes(c.attrs().GetBool("pad_per_class")
                 ? std::min(c.Int(3), MultiplyDims(c.Int(2), scores[2]))
                 : c.Int(3));
}

void CombinedKernel(Call& call) {
  const Tensor& scores = call.input(1);
  // No class can contribute more boxes than the result has room for.
  const Criteria criteria = {std::min(call.input(2).ToInteger(), call.output(1).dim(1)),
                             call.input(4).scalar<float>(), call.input(5).scalar<float>()};
  CheckIouThreshold(criteria.iou_threshold);
  for (int i = 0; i < call.num_outputs(); ++i) FillWithZeros(call.output(i));
  if (scores.size() == 0) return;
  const int64_t classes = scores.dim(2);
  std::vector<std::vector<Candidate>> chosen(scores.dim(0) * classes);
  ParallelFor(std::ssize(chosen), 20 * scores.dim(1), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      chosen[i] = Suppress(ProposalsOf(call, i / classes, i % classes), criteria);
    }
  });
  for (int64_t image = 0; image < scores.dim(0); ++image) {
    WriteDetections(call, image, std::span(chosen).subspan(image * classes, classes));
  }
}

const Op kCombinedNonMaxSuppression =
    Define(
        "CombinedNonMaxSuppression(boxes: float, scores: float, "
        "const max_output_size_per_class: int32, const max_total_size: int32, "
        "iou_threshold: float, score_threshold: float) -> (nmsed_boxes: float, "
        "nmsed_scores: float, nmsed_classes: float, valid_detections: int32) where "
        "pad_per_class: bool = false; clip_boxes: bool = true")
        .Shape(CombinedShape)
        .Kernel(CombinedKernel);

}  // namespace
}  // namespace ab
