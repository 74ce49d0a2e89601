#include "data/tune/history.h"

#include <algorithm>
#include <cmath>

#include "data/common/text.h"
#include "data/write/output_file.h"

namespace anabranch::data {
namespace {

void WriteText(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.Write(text);
  file.Commit();
}

// 1, 2 or 5 times a power of ten, so that at most six of them cover the span.
double TickStep(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double factor : {1, 2, 5}) {
    if (6 * factor * power >= span) return factor * power;
  }
  return 10 * power;
}

class Chart {
 public:
  Chart(int64_t epochs, double most)
      : epochs_(epochs), step_(TickStep(most)), ticks_(static_cast<int>(std::ceil(most / step_))) {
    for (int i = 0; i <= ticks_; ++i) {
      svg_ += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", kLeft, Y(i * step_), kRight);
      AddText(kLeft - 8, Y(i * step_) + 4, "end", fmt::format("{:.3g}", i * step_));
    }
    const auto every =
        std::max<int64_t>(1, std::llround(TickStep(static_cast<double>(epochs) / 2)));
    for (int64_t epoch = every; epoch <= epochs; epoch += every)
      AddText(X(epoch), kBottom + 20, "middle", std::to_string(epoch));
    AddText((kLeft + kRight) / 2, kBottom + 40, "middle", "epoch");
  }

  void AddCurve(const std::vector<EpochResult>& history, double EpochResult::*loss,
                std::string_view name, std::string_view colour) {
    std::string points;
    for (int64_t i = 0; i < epochs_; ++i) {
      if (std::isfinite(history[i].*loss))
        points += fmt::format("{:.1f},{:.1f} ", X(i + 1), Y(history[i].*loss));
    }
    if (points.empty()) return;
    // With its first point twice, even a single epoch shows as a dot.
    svg_ += fmt::format(
        "<polyline points='{}{}' fill='none' stroke='{}' stroke-width='3' stroke-linecap='round' "
        "stroke-linejoin='round'/>\n",
        points.substr(0, points.find(' ') + 1), points, colour);
    AddText(kLeft + 130 * curves_++, kTop - 16, "start", name, colour);
  }

  std::string Finish() const {
    return "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 640 400' font-family='sans-serif' "
           "font-size='14'>\n"
           "<title>Loss by epoch</title>\n<rect width='640' height='400' fill='white'/>\n" +
           svg_ + "</svg>\n";
  }

 private:
  static constexpr double kLeft = 70, kRight = 620, kTop = 40, kBottom = 350;

  double X(int64_t epoch) const {
    return kLeft +
           (kRight - kLeft) * (static_cast<double>(epoch) - 0.5) / static_cast<double>(epochs_);
  }
  double Y(double loss) const { return kBottom - (kBottom - kTop) * loss / (ticks_ * step_); }
  void AddText(double x, double y, std::string_view anchor, std::string_view text,
               std::string_view colour = "#444") {
    svg_ += fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y,
                        anchor, colour, text);
  }

  int64_t epochs_;
  double step_;
  int ticks_;
  int curves_ = 0;
  std::string svg_;
};

}  // namespace

void WriteHistory(const std::string& path, const std::vector<EpochResult>& history) {
  std::string text = "epoch,loss,accuracy,validation_loss,validation_accuracy\n";
  for (int epoch = 0; const EpochResult& e : history) {
    text += std::to_string(++epoch);
    for (const double x : {e.loss, e.accuracy, e.validation_loss, e.validation_accuracy})
      text += std::isnan(x) ? "," : fmt::format(",{:.7g}", x);
    text += '\n';
  }
  WriteText(path, text);
}

void WriteLossCurve(const std::string& path, const std::vector<EpochResult>& history) {
  if (history.empty()) return;
  double most = 1e-30;
  for (const EpochResult& epoch : history) {
    for (const double loss : {epoch.loss, epoch.validation_loss})
      most = std::isfinite(loss) ? std::max(most, loss) : most;
  }
  Chart chart(std::ssize(history), most);
  chart.AddCurve(history, &EpochResult::loss, "training loss", "#1f77b4");
  chart.AddCurve(history, &EpochResult::validation_loss, "validation loss", "#d95f02");
  WriteText(path, chart.Finish());
}

void WriteClassNames(const std::string& path, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += name + "\n";
  WriteText(path, text);
}

}  // namespace anabranch::data
