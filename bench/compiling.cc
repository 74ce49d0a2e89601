// Warm calls on one core, while the other is idle and while it compiles new shapes.
//
//   bench_compiling ENCODER ROUNDS
//
// It prints the 99th percentile of the calls' seconds in each state, and how many shapes were new.
#include <anabranch/anabranch.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

void PinToCore(const cpu_set_t& allowed, int index) {
  int core = 0;
  while (CPU_ISSET(core, &allowed) == 0 || index-- > 0) ++core;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
}

double Percentile99(std::vector<double>& seconds) {
  std::ranges::sort(seconds);
  return seconds[seconds.size() * 99 / 100];
}

}  // namespace

int main(int argc, char** argv) {
  using namespace anabranch;
  cpu_set_t allowed;
  if (argc != 3 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) {
    std::cerr << "usage, on two cores: bench_compiling ENCODER ROUNDS\n";
    return 2;
  }
  const Signature signature = Model(argv[1], {.threads = 1}).signature();
  const TensorSpec& input = signature.inputs().front();
  const auto run = [&](int64_t rows, int64_t length) {
    signature.Run({{input.name, Tensor::Zeros(TF_FLOAT, {rows, length, input.shape->back()})}});
  };
  constexpr int64_t kWarmLength = 16;
  const auto sample = [&](std::vector<double>& seconds) {
    for (const auto end = Clock::now() + std::chrono::milliseconds(500); Clock::now() < end;) {
      const auto start = Clock::now();
      run(1, kWarmLength);
      seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    }
  };
  PinToCore(allowed, 0);
  run(1, kWarmLength);

  // The smallest come first, so that most of the other core's time goes into compiling.
  std::vector<std::pair<int64_t, int64_t>> shapes;
  for (int64_t tokens = 1; tokens < 10'000; ++tokens) {
    for (int64_t rows = 1; rows <= tokens; ++rows) {
      if (tokens % rows == 0 && tokens != kWarmLength) shapes.emplace_back(rows, tokens / rows);
    }
  }
  std::vector<double> quiet;
  std::vector<double> busy;
  size_t compiled = 0;
  for (int round = std::stoi(argv[2]); round > 0; --round) {
    sample(quiet);
    const std::jthread compiler([&](const std::stop_token& stop) {
      PinToCore(allowed, 1);
      while (!stop.stop_requested()) std::apply(run, shapes.at(compiled++));
    });
    sample(busy);
  }
  std::cout << Percentile99(quiet) << ' ' << Percentile99(busy) << ' ' << compiled << '\n';
}
