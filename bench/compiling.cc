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

using namespace anabranch;
using Clock = std::chrono::steady_clock;

constexpr int64_t kWarmLength = 16;

void PinToCore(const cpu_set_t& allowed, int index) {
  int core = 0;
  while (CPU_ISSET(core, &allowed) == 0 || index-- > 0) ++core;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  sched_setaffinity(0, sizeof one, &one);
}

void Run(const Signature& signature, int64_t length) {
  const TensorSpec& input = signature.inputs().front();
  signature.Run({{input.name, Tensor::Zeros(TF_FLOAT, {1, length, input.shape->back()})}});
}

void Sample(const Signature& signature, std::vector<double>& seconds) {
  for (const auto end = Clock::now() + std::chrono::milliseconds(500); Clock::now() < end;) {
    const auto start = Clock::now();
    Run(signature, kWarmLength);
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
}

double Percentile99(std::vector<double>& seconds) {
  std::ranges::sort(seconds);
  return seconds[seconds.size() * 99 / 100];
}

}  // namespace

int main(int argc, char** argv) {
  cpu_set_t allowed;
  if (argc != 3 || sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2) {
    std::cerr << "usage, on two cores: bench_compiling ENCODER ROUNDS\n";
    return 2;
  }
  PinToCore(allowed, 0);
  std::vector<double> quiet;
  std::vector<double> busy;
  int64_t compiled = 0;
  // Each round has a new model, so that short lengths are new again: they are mostly compiling.
  for (int round = std::stoi(argv[2]); round > 0; --round) {
    const Signature signature = Model(argv[1], {.threads = 1}).signature();
    Run(signature, kWarmLength);
    Sample(signature, quiet);
    const std::jthread compiler([&](const std::stop_token& stop) {
      PinToCore(allowed, 1);
      for (int64_t length = 1; !stop.stop_requested(); ++length) {
        if (length == kWarmLength) continue;
        Run(signature, length);
        ++compiled;
      }
    });
    Sample(signature, busy);
  }
  std::cout << Percentile99(quiet) << ' ' << Percentile99(busy) << ' ' << compiled << '\n';
}
