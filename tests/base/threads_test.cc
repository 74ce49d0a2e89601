#include "base/threads.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <thread>

#include "base/cores.h"

namespace ab {
namespace {

int LimitOfAnotherRun() {
  int limit = 0;
  std::thread([&] {
    const ScopedCoreSharing sharing;
    limit = ThreadLimit();
  }).join();
  return limit;
}

TEST(CoreSharing, DividesTheCoresWhileRunsOverlap) {
  const int cores = AvailableCores().count;
  {
    const ScopedCoreSharing sharing;
    EXPECT_EQ(ThreadLimit(), cores);
    { const ScopedCoreSharing nested; }
    EXPECT_EQ(LimitOfAnotherRun(), std::max(1, cores / 2));
    EXPECT_EQ(ThreadLimit(), cores);
  }
  EXPECT_EQ(LimitOfAnotherRun(), cores);
}

TEST(CoreSharing, CountsARunOfOneThread) {
  const ScopedThreadLimit one(1);
  const ScopedCoreSharing sharing;
  EXPECT_EQ(ThreadLimit(), 1);
  EXPECT_EQ(LimitOfAnotherRun(), std::max(1, AvailableCores().count - 1));
}

}  // namespace
}  // namespace ab
