// TFLite_Detection_PostProcess, which ends the SSD models of TensorFlow's Object Detection API.
// From one image's encoded boxes, their scores and their anchors, it gives the best boxes, their
// classes, their scores and their count. Unused places are zero.
#include <cmath>

#include "tflite/flex_options.h"
#include "tflite/translation.h"

namespace ab::tflite {
namespace {

// A box is encoded as its centre and the logarithms of its sizes, both relative to its anchor's.
Output DecodedBoxes(Translation& t, const FlexOptions& options, Output count) {
  const auto scaled = [&](int first, const char* y, const char* x) {
    const Output rows = t.Emit("Reshape", {t.In(0), t.Emit("Pack", {count, t.Int(-1)})});
    return t.Emit("RealDiv",
                  {t.Part(rows, 1, first, first + 2),
                   t.Constant(Tensor::Vector<float>({options.Float(y), options.Float(x)}))});
  };
  const Output anchors = t.In(2);
  const Output sizes = t.Part(anchors, 1, 2, 4);
  const Output centres = t.Emit(
      "AddV2", {t.Emit("Mul", {scaled(0, "y_scale", "x_scale"), sizes}), t.Part(anchors, 1, 0, 2)});
  const Output halves = t.Emit("Mul", {t.Emit("Exp", {scaled(2, "h_scale", "w_scale")}),
                                       t.Emit("Mul", {sizes, t.Float(0.5F)})});
  return t.Join({t.Emit("Sub", {centres, halves}), t.Emit("AddV2", {centres, halves})}, 1);
}

// The overlap and the score. TFLite keeps a score that equals its threshold, and TensorFlow not.
Outputs Thresholds(Translation& t, const FlexOptions& options) {
  const float score = options.Float("nms_score_threshold");
  return {t.Float(options.Float("nms_iou_threshold")),
          t.Float(std::min(std::nextafter(score, -INFINITY),
                           score - std::numeric_limits<float>::min()))};
}

// Boxes suppress only those of their own class.
Outputs DetectByClass(Translation& t, const FlexOptions& options, Output boxes, Output scores,
                      int32_t most) {
  constexpr int32_t kUsualInClass = 100;
  const Outputs thresholds = Thresholds(t, options);
  const Outputs best =
      t.EmitAll("CombinedNonMaxSuppression",
                {t.Reshape(boxes, {1, -1, 1, 4}), t.Emit("ExpandDims", {scores, t.Int(0)}),
                 t.Int(options.Has("detections_per_class") ? options.Int("detections_per_class")
                                                           : kUsualInClass),
                 t.Int(most), thresholds[0], thresholds[1]},
                {{"clip_boxes", false}});
  return {best[0], best[2], best[1], best[3]};
}

// A box competes with its best class's score, and then fills a place for each of its best classes.
Outputs DetectByBox(Translation& t, const FlexOptions& options, Output boxes, Output scores,
                    int32_t most, int32_t classes) {
  const Outputs thresholds = Thresholds(t, options);
  const Outputs chosen = t.EmitAll(
      "NonMaxSuppressionV4",
      {boxes, t.Emit("Max", {scores, t.Int(1)}), t.Int(most), thresholds[0], thresholds[1]},
      {{"pad_to_max_output_size", true}});
  const Output is_used =
      t.Emit("Less", {t.Emit("Range", {t.Int(0), t.Int(most), t.Int(1)}), chosen[1]});
  const auto pick = [&](Output rows) { return t.Emit("GatherV2", {rows, chosen[0], t.Int(0)}); };
  const auto used = [&](Output rows, const Dims& shape) {
    return t.Reshape(t.Emit("SelectV2", {t.Reshape(is_used, {-1, 1}), rows, t.Float(0)}), shape);
  };
  const Outputs best = t.EmitAll("TopKV2", {pick(scores), t.Int(classes)});
  return {used(t.Emit("Tile", {pick(boxes), t.Ints({1, classes})}), {1, -1, 4}),
          used(t.Cast(best[1], DType::kFloat), {1, -1}), used(best[0], {1, -1}), chosen[1]};
}

Outputs Detect(Translation& t) {
  const FlexOptions options(t.op());
  const int32_t classes = options.Int("num_classes");
  const int32_t most = options.Int("max_detections");
  const int32_t for_each = options.Int("max_classes_per_detection");
  Require(classes > 0 && most > 0 && for_each > 0 && most <= INT32_MAX / for_each,
          "it cannot give {} detections with {} of {} classes each", most, for_each, classes);
  const bool is_by_class = options.Has("use_regular_nms") && options.Int("use_regular_nms") != 0;
  if (!is_by_class && for_each > classes)
    throw Unimplemented("more classes for each detection than there are is not supported");
  const Output count = t.SizeOfAxis(t.In(2), 0);
  const Output boxes = DecodedBoxes(t, options, count);
  // The squeeze refuses a batch. A first class that is not counted is the background.
  const Output scores = t.Part(
      t.Emit("Squeeze", {t.In(1)}, {{"squeeze_dims", std::vector<int64_t>{0}}}), 1, -classes, 0);
  Outputs found = is_by_class ? DetectByClass(t, options, boxes, scores, most)
                              : DetectByBox(t, options, boxes, scores, most, for_each);
  for (int i = 0; i < 3 && is_by_class && for_each > 1; ++i) {
    Dims sides(i == 0 ? 6 : 4, 0);
    sides[3] = int64_t{most} * (for_each - 1);
    found[i] = t.Emit("Pad", {found[i], t.Reshape(t.Ints(sides), {-1, 2})});
  }
  found[3] = t.Reshape(t.Cast(found[3], DType::kFloat), {1});
  return found;
}

}  // namespace

void AddDetectionRules(CustomRules& rules) { rules["TFLite_Detection_PostProcess"] = {Detect}; }

}  // namespace ab::tflite
