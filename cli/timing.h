#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "cli/runner.h"

namespace anabranch::cli {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Calls `work` at least once, until `seconds` have passed. Returns how often.
template <class F>
int64_t Repeat(double seconds, const F& work) {
  const Stopwatch stopwatch;
  int64_t count = 0;
  do {
    work();
    ++count;
  } while (stopwatch.seconds() < seconds);
  return count;
}

struct Latency {
  int64_t runs;
  double low;  // The 10th percentile; `high` is the 90th.
  double median;
  double high;
};

inline Latency Measure(const Runner& runner, const NamedTensors& inputs, double seconds) {
  // A sample lasts this long or more, so that reading the clock does not count.
  constexpr double kSampleSeconds = 1e-4;
  const auto run = [&] { runner.Run(inputs); };
  Repeat(seconds / 10, run);
  const int64_t runs_each = Repeat(kSampleSeconds, run);
  std::vector<double> samples;
  Repeat(seconds, [&] {
    const Stopwatch stopwatch;
    for (int64_t i = 0; i < runs_each; ++i) run();
    samples.push_back(stopwatch.seconds() / static_cast<double>(runs_each));
  });
  std::ranges::sort(samples);
  const size_t count = samples.size();
  return {runs_each * std::ssize(samples), samples[count / 10], samples[count / 2],
          samples[count * 9 / 10]};
}

}  // namespace anabranch::cli
