#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "anabranch/cpp/checkpoint.h"
#include "api/models.h"
#include "api/session.h"

namespace anabranch {

// `make stress` sets STRESS, and gets the full amount.
inline int Amount(int quick, int full) { return std::getenv("STRESS") == nullptr ? quick : full; }

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;  // Such a process has its own ways with memory.
#else
inline constexpr bool kIsSanitized = false;
#endif

inline constexpr int64_t kMiB = 1 << 20;

// The bounds that docs/safety.md states.
inline constexpr int64_t kPlanCacheBytes = 64 * kMiB;
inline constexpr int64_t kIdleArenaBytes = 32 * kMiB;
inline constexpr int64_t kIdleModelBytes = 32 * kMiB;

inline int64_t ResidentBytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

inline int64_t CountThreads() {
  namespace fs = std::filesystem;
  return std::distance(fs::directory_iterator("/proc/self/task"), fs::directory_iterator());
}

// Starts this program again for `body` alone, which so finds no pool and no heap of earlier tests.
template <class F>
void InAFreshProcess(const F& body) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    body();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::fflush(stdout);
    _exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

// The nodes n1, n2 and so on, of which nk is x + k.
inline std::string ChainOfNodes(int count) {
  std::string nodes = Node("x", "Placeholder") + Node("n0", "Identity", {"x"}) +
                      ConstNode("one", "DT_FLOAT", {}, "float_val: 1");
  for (int i = 1; i <= count; ++i)
    nodes += Node("n" + std::to_string(i), "AddV2", {"n" + std::to_string(i - 1), "one"});
  return nodes + Node("y", "Identity", {"n1"});
}

inline std::string BytesOf(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

inline Tensor Classify(const Model& model, int64_t rows = 1) {
  static const Tensor pixels = ReadNpy(kDigits + "pixels.npy");
  return model.signature().Run({{"pixels", SliceRows(pixels, 0, rows)}}).at("probabilities");
}

inline bool IsRight(const Tensor& probabilities) {
  static const Tensor expected = ReadNpy(kDigits + "probabilities.npy");
  return Near(probabilities, SliceRows(expected, 0, probabilities.shape()[0]), 1e-5);
}

// Whether `body` returns true in a forked child, and in time.
template <class F>
bool HoldsInAChild(const F& body, unsigned seconds = 60) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(seconds);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace anabranch
