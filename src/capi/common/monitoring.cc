// tensorflow/c/eager/monitoring.h
#include "tensorflow/c/eager/monitoring.h"

#include <algorithm>
#include <atomic>
#include <cfloat>
#include <mutex>
#include <set>

#include "capi/common/values.h"
#include "format/bytes/wire.h"

using namespace ab;
using namespace ab::capi;

struct TFE_MonitoringBuckets {
  std::vector<double> limits;
};

struct TFE_MonitoringCounterCell : std::atomic<int64_t> {};
struct TFE_MonitoringIntGaugeCell : std::atomic<int64_t> {};
struct TFE_MonitoringBoolGaugeCell : std::atomic<bool> {};

struct TFE_MonitoringStringGaugeCell {
  std::mutex mutex;
  std::string value;
};

struct TFE_MonitoringSamplerCell {
  std::mutex mutex;
  std::vector<double> limits;
  std::vector<double> counts;
  double least = DBL_MAX, greatest = -DBL_MAX, count = 0, sum = 0, squares = 0;
};

namespace {

// False if the name is taken already.
bool ClaimMetricName(const std::string& name, bool claims) {
  static std::mutex mutex;
  static auto& names = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return claims ? names.insert(name).second : names.erase(name) != 0;
}

template <class Cell>
class Metric {
 public:
  explicit Metric(const char* name, const TFE_MonitoringBuckets* buckets = nullptr)
      : name_(Text(name)) {
    if (buckets != nullptr) limits_ = buckets->limits;
    limits_.push_back(DBL_MAX);
    if (!ClaimMetricName(name_, true)) throw AlreadyExists("there is a metric '{}' already", name_);
  }
  Metric(const Metric&) = delete;
  Metric& operator=(const Metric&) = delete;
  ~Metric() { ClaimMetricName(name_, false); }

  Cell* Find(std::initializer_list<const char*> labels) {
    std::vector<std::string> key;
    for (const char* label : labels) key.emplace_back(Text(label));
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = cells_.try_emplace(key);
    if constexpr (std::is_same_v<Cell, TFE_MonitoringSamplerCell>) {
      if (is_new) {
        entry->second.limits = limits_;
        entry->second.counts.resize(limits_.size());
      }
    }
    return &entry->second;
  }

 private:
  std::string name_;
  std::vector<double> limits_;
  std::mutex mutex_;
  std::map<std::vector<std::string>, Cell> cells_;
};

// A sampler's constructor has a parameter of this name, which hides it.
constexpr TFE_MonitoringBuckets* buckets = nullptr;

}  // namespace

#define AB_VALUES_0
#define AB_VALUES_1 label1
#define AB_VALUES_2 label1, label2
#define AB_VALUES_3 label1, label2, label3
#define AB_VALUES_4 label1, label2, label3, label4

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define AB_DEFINE_METRIC(Kind, N, ...)                                                             \
  TFE_Monitoring##Kind##N* TFE_MonitoringNew##Kind##N(                                             \
      __VA_ARGS__, TF_Status* status, const char* /*description*/ TFE_LABELS_##N) {                \
    return reinterpret_cast<TFE_Monitoring##Kind##N*>(                                             \
        Guard(status, [&] { return new Metric<TFE_Monitoring##Kind##Cell>(name, buckets); }));     \
  }                                                                                                \
  void TFE_MonitoringDelete##Kind##N(TFE_Monitoring##Kind##N* metric) {                            \
    delete reinterpret_cast<Metric<TFE_Monitoring##Kind##Cell>*>(metric);                          \
  }                                                                                                \
  TFE_Monitoring##Kind##Cell* TFE_MonitoringGetCell##Kind##N(                                      \
      TFE_Monitoring##Kind##N* metric TFE_LABELS_##N) {                                            \
    return Guard(nullptr, [&] {                                                                    \
      return reinterpret_cast<Metric<TFE_Monitoring##Kind##Cell>*>(metric)->Find({AB_VALUES_##N}); \
    });                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-parameter"
TFE_FOR_EACH_METRIC(AB_DEFINE_METRIC)
#pragma GCC diagnostic pop

void TFE_MonitoringCounterCellIncrementBy(TFE_MonitoringCounterCell* cell, int64_t step) {
  *cell += step;
}

int64_t TFE_MonitoringCounterCellValue(TFE_MonitoringCounterCell* cell) { return *cell; }

void TFE_MonitoringIntGaugeCellSet(TFE_MonitoringIntGaugeCell* cell, int64_t value) {
  cell->store(value);
}

int64_t TFE_MonitoringIntGaugeCellValue(TFE_MonitoringIntGaugeCell* cell) { return *cell; }

void TFE_MonitoringBoolGaugeCellSet(TFE_MonitoringBoolGaugeCell* cell, bool value) {
  cell->store(value);
}

bool TFE_MonitoringBoolGaugeCellValue(TFE_MonitoringBoolGaugeCell* cell) { return *cell; }

void TFE_MonitoringStringGaugeCellSet(TFE_MonitoringStringGaugeCell* cell, const char* value) {
  const std::lock_guard lock(cell->mutex);
  Guard(nullptr, [&] { cell->value = Text(value); });
}

void TFE_MonitoringStringGaugeCellValue(TFE_MonitoringStringGaugeCell* cell, TF_Buffer* value) {
  const std::lock_guard lock(cell->mutex);
  Guard(nullptr, [&] { Fill(value, cell->value); });
}

void TFE_MonitoringSamplerCellAdd(TFE_MonitoringSamplerCell* cell, double value) {
  const std::lock_guard lock(cell->mutex);
  const std::vector<double>& limits = cell->limits;
  ++cell->counts[std::upper_bound(limits.begin(), limits.end() - 1, value) - limits.begin()];
  cell->least = std::min(cell->least, value);
  cell->greatest = std::max(cell->greatest, value);
  cell->count += 1;
  cell->sum += value;
  cell->squares += value * value;
}

void TFE_MonitoringSamplerCellValue(TFE_MonitoringSamplerCell* cell, TF_Buffer* histogram) {
  const std::lock_guard lock(cell->mutex);
  Guard(nullptr, [&] {
    // The fields are numbered in this order.
    std::string bytes;
    int number = 0;
    for (const double value :
         {cell->least, cell->greatest, cell->count, cell->sum, cell->squares}) {
      AppendVarint(bytes, ++number << 3 | static_cast<int>(Field::Type::kFixed64));
      AppendFixed(bytes, value);
    }
    for (const std::vector<double>* list : {&cell->limits, &cell->counts})
      AppendField(bytes, ++number, BytesOf(list->data(), list->size() * sizeof(double)));
    Fill(histogram, bytes);
  });
}

TFE_MonitoringBuckets* TFE_MonitoringNewExponentialBuckets(double scale, double growth, int count) {
  return Guard(nullptr, [&] {
    std::vector<double> limits;
    for (int i = 0; i < count; ++i) limits.push_back(i == 0 ? scale : limits.back() * growth);
    return new TFE_MonitoringBuckets{std::move(limits)};
  });
}

void TFE_MonitoringDeleteBuckets(TFE_MonitoringBuckets* deleted) { delete deleted; }
