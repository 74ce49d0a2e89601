#include "cli/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include "base/os/program.h"

namespace anabranch::cli {

void ProgressBar::Show(double done, std::string_view label) {
  constexpr int kWidth = 20;
  const Clock::time_point now = Clock::now();
  if (first_done_ < 0) {
    first_done_ = done;
    start_ = shown_at_ = now;
  }
  if (now - shown_at_ < std::chrono::milliseconds(100) || done <= first_done_ ||
      !os::IsTerminal(stderr))
    return;
  shown_at_ = now;
  is_visible_ = true;
  done = std::min(done, 1.0);
  const std::chrono::duration<double> spent = now - start_;
  const int64_t left = std::llround(spent.count() * (1 - done) / (done - first_done_));
  fmt::print(stderr, "\r[{:<{}}] {:3.0f}%  {}  {}:{:02} left\x1b[K",
             std::string(std::lround(done * kWidth), '='), kWidth, 100 * done, label, left / 60,
             left % 60);
}

void ProgressBar::Erase() {
  if (std::exchange(is_visible_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace anabranch::cli
