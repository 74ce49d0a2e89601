#include "cli/summary.h"

#include <algorithm>
#include <map>

namespace anabranch::cli {
namespace {

class Summary final : public Sink {
 public:
  void Add(const Results& results) override {
    for (const Result& output : results.outputs) {
      Totals& totals = totals_[output.name];
      if (totals.growth.has_begun() && !output.has_rows) continue;
      if (!totals.growth.has_begun()) totals.start = Handle(output.value).Summary();
      totals.growth.Add(output);
      totals.dtype = AB_DataTypeName(output.value.dtype());
      if (!IsFloating(output.value.dtype()) && !IsInteger(output.value.dtype())) continue;
      if (output.value.dtype() == TF_FLOAT) {
        totals.Add(output.value.values<float>());
      } else {
        totals.Add(Converted(output.value, TF_DOUBLE).values<double>());
      }
    }
  }

  std::vector<Written> Finish() override {
    for (const auto& [name, t] : totals_) {
      const std::string statistics = t.count < 2
                                         ? ""
                                         : fmt::format("min {:.6g}  mean {:.6g}  max {:.6g}",
                                                       t.least, t.sum / t.count, t.greatest);
      PrintTable({{name, t.dtype + ToString(t.growth.shape()), statistics}}, "<<<");
      PrintTable({{t.start}}, "<", "  ");
    }
    return {};
  }

 private:
  struct Totals {
    template <class T>
    void Add(std::span<T> values) {
      for (const double value : values) {
        least = std::min(least, value);
        greatest = std::max(greatest, value);
        sum += value;
        ++count;
      }
    }

    Growth growth;
    std::string dtype;
    std::string start;
    double least = INFINITY, greatest = -INFINITY, sum = 0, count = 0;
  };

  std::map<std::string, Totals> totals_;
};

}  // namespace

SinkPtr SummarySink() { return std::make_unique<Summary>(); }

}  // namespace anabranch::cli
