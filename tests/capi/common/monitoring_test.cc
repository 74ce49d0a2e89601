#include "tensorflow/c/eager/monitoring.h"

#include <array>
#include <cfloat>
#include <tuple>

#include "api/helpers.h"
#include "capi/proto.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;

template <class F>
std::string FilledBy(const F& fill) {
  const Owned<TF_Buffer, TF_DeleteBuffer> buffer(TF_NewBuffer());
  fill(buffer.get());
  return {static_cast<const char*>(buffer->data), buffer->length};
}

// Each expects a cell that is new, and leaves it changed.
void UseCell(TFE_MonitoringCounterCell* cell) {
  for (const int step : {2, 3}) TFE_MonitoringCounterCellIncrementBy(cell, step);
  EXPECT_EQ(TFE_MonitoringCounterCellValue(cell), 5);
}

void UseCell(TFE_MonitoringIntGaugeCell* cell) {
  EXPECT_EQ(TFE_MonitoringIntGaugeCellValue(cell), 0);
  for (const int value : {2, -3}) TFE_MonitoringIntGaugeCellSet(cell, value);
  EXPECT_EQ(TFE_MonitoringIntGaugeCellValue(cell), -3);
}

void UseCell(TFE_MonitoringBoolGaugeCell* cell) {
  EXPECT_FALSE(TFE_MonitoringBoolGaugeCellValue(cell));
  TFE_MonitoringBoolGaugeCellSet(cell, true);
  EXPECT_TRUE(TFE_MonitoringBoolGaugeCellValue(cell));
}

void UseCell(TFE_MonitoringStringGaugeCell* cell) {
  const auto read = [&](TF_Buffer* value) { TFE_MonitoringStringGaugeCellValue(cell, value); };
  EXPECT_EQ(FilledBy(read), "");
  for (const char* value : {"first", "last"}) TFE_MonitoringStringGaugeCellSet(cell, value);
  EXPECT_EQ(FilledBy(read), "last");
}

// Its buckets end at 1, 2 and 4.
void UseCell(TFE_MonitoringSamplerCell* cell) {
  for (const double value : {0.5, 2.0, 3.0, 10.0}) TFE_MonitoringSamplerCellAdd(cell, value);
  EXPECT_EQ(FilledBy([&](TF_Buffer* value) { TFE_MonitoringSamplerCellValue(cell, value); }),
            proto::Double(1, 0.5) + proto::Double(2, 10) + proto::Double(3, 4) +
                proto::Double(4, 15.5) + proto::Double(5, 113.25) +
                proto::Bytes(6, proto::Packed<double>({1, 2, 4, DBL_MAX})) +
                proto::Bytes(7, proto::Packed<double>({1, 0, 2, 1})));
}

// `more` is what the metric's constructor takes between its name and the status.
template <class Make, class Metric, class Cell, class... Labels, class... More>
void CheckMetric(Make make, Cell* (*get)(Metric*, Labels...), void (*destroy)(Metric*),
                 More... more) {
  std::array<const char*, sizeof...(Labels)> labels{};
  labels.fill("a");
  const auto make_one = [&](TF_Status* status) {
    return std::apply([&](auto... each) { return make("/metric", more..., status, "", each...); },
                      labels);
  };
  // The second round finds the name free again, and the cells new.
  for (int round = 0; round < 2; ++round) {
    Metric* metric = Call(make_one);
    EXPECT_TRUE(Fails(TF_ALREADY_EXISTS, "/metric", [&] { Call(make_one); }));
    const auto cell_of = [&](const auto& values) {
      return std::apply([&](auto... each) { return get(metric, each...); }, values);
    };
    EXPECT_EQ(cell_of(labels), cell_of(labels));
    UseCell(cell_of(labels));
    for (const char*& label : labels) {
      label = "b";
      UseCell(cell_of(labels));
    }
    labels.fill("a");
    destroy(metric);
  }
}

TEST(Monitoring, CountersAddUpForEachLabel) {
  CheckMetric(TFE_MonitoringNewCounter0, TFE_MonitoringGetCellCounter0,
              TFE_MonitoringDeleteCounter0);
  CheckMetric(TFE_MonitoringNewCounter1, TFE_MonitoringGetCellCounter1,
              TFE_MonitoringDeleteCounter1);
  CheckMetric(TFE_MonitoringNewCounter2, TFE_MonitoringGetCellCounter2,
              TFE_MonitoringDeleteCounter2);
}

TEST(Monitoring, GaugesKeepTheLastValueForEachLabel) {
  CheckMetric(TFE_MonitoringNewIntGauge0, TFE_MonitoringGetCellIntGauge0,
              TFE_MonitoringDeleteIntGauge0);
  CheckMetric(TFE_MonitoringNewIntGauge1, TFE_MonitoringGetCellIntGauge1,
              TFE_MonitoringDeleteIntGauge1);
  CheckMetric(TFE_MonitoringNewIntGauge2, TFE_MonitoringGetCellIntGauge2,
              TFE_MonitoringDeleteIntGauge2);
  CheckMetric(TFE_MonitoringNewBoolGauge0, TFE_MonitoringGetCellBoolGauge0,
              TFE_MonitoringDeleteBoolGauge0);
  CheckMetric(TFE_MonitoringNewBoolGauge1, TFE_MonitoringGetCellBoolGauge1,
              TFE_MonitoringDeleteBoolGauge1);
  CheckMetric(TFE_MonitoringNewBoolGauge2, TFE_MonitoringGetCellBoolGauge2,
              TFE_MonitoringDeleteBoolGauge2);
  CheckMetric(TFE_MonitoringNewStringGauge0, TFE_MonitoringGetCellStringGauge0,
              TFE_MonitoringDeleteStringGauge0);
  CheckMetric(TFE_MonitoringNewStringGauge1, TFE_MonitoringGetCellStringGauge1,
              TFE_MonitoringDeleteStringGauge1);
  CheckMetric(TFE_MonitoringNewStringGauge2, TFE_MonitoringGetCellStringGauge2,
              TFE_MonitoringDeleteStringGauge2);
  CheckMetric(TFE_MonitoringNewStringGauge3, TFE_MonitoringGetCellStringGauge3,
              TFE_MonitoringDeleteStringGauge3);
  CheckMetric(TFE_MonitoringNewStringGauge4, TFE_MonitoringGetCellStringGauge4,
              TFE_MonitoringDeleteStringGauge4);
}

TEST(Monitoring, SamplersKeepAHistogramForEachLabel) {
  const Owned<TFE_MonitoringBuckets, TFE_MonitoringDeleteBuckets> buckets(
      TFE_MonitoringNewExponentialBuckets(1, 2, 3));
  CheckMetric(TFE_MonitoringNewSampler0, TFE_MonitoringGetCellSampler0,
              TFE_MonitoringDeleteSampler0, buckets.get());
  CheckMetric(TFE_MonitoringNewSampler1, TFE_MonitoringGetCellSampler1,
              TFE_MonitoringDeleteSampler1, buckets.get());
  CheckMetric(TFE_MonitoringNewSampler2, TFE_MonitoringGetCellSampler2,
              TFE_MonitoringDeleteSampler2, buckets.get());
}

TEST(Monitoring, KindsOfMetricShareTheirNames) {
  const Owned<TFE_MonitoringCounter0, TFE_MonitoringDeleteCounter0> counter(
      Call([](TF_Status* status) { return TFE_MonitoringNewCounter0("/calls", status, ""); }));
  EXPECT_TRUE(Fails(TF_ALREADY_EXISTS, "/calls", [] {
    Call([](TF_Status* status) { TFE_MonitoringNewIntGauge0("/calls", status, ""); });
  }));
}

}  // namespace
}  // namespace anabranch
