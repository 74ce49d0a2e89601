#include "base/cache.h"

#include <future>
#include <latch>

#include "base/memory.h"
#include "support/testing.h"

namespace ab {
namespace {

struct Numbered : Cache::Item {
  explicit Numbered(int key) : number(key) {}
  bool Matches(int key) const { return number == key; }
  static size_t Hash(int key) { return key % 3; }

  const int number;
  AlignedArray<std::byte> memory;
};

class Caching : public testing::Test {
 protected:
  std::shared_ptr<Numbered> Make(Cache::Table<Numbered>& table, int key, size_t bytes = 10) {
    return table.FindOrMake(key, [&](Numbered&) { return ++made_, bytes; });
  }
  size_t Bytes() const { return cache_->bytes(cache_->Locked()); }

  // With room for the eight largest, that is ten items of ten bytes.
  const std::shared_ptr<Cache> cache_ = std::make_shared<Cache>(20);
  Cache::Table<Numbered> table_{cache_};
  std::atomic<int> made_ = 0;
};

TEST_F(Caching, DropsTheLeastRecentlyUsedOfAllTables) {
  Cache::Table<Numbered> other(cache_);
  const std::weak_ptr<Numbered> unused = Make(other, 0);
  for (int key = 1; key <= 100; ++key) {
    Make(table_, 0);
    Make(table_, key);
  }
  EXPECT_EQ(made_, 102);
  EXPECT_EQ(Bytes(), 100U);
  EXPECT_TRUE(unused.expired());
  table_.Clear();
  EXPECT_EQ(Bytes(), 0U);
}

TEST_F(Caching, CountsWhatAnItemAllocatesAndKeeps) {
  table_.FindOrMake(1, [](Numbered& item) {
    const AlignedArray<std::byte> passing(50'000);
    item.memory = AlignedArray<std::byte>(4000);
    return 1;
  });
  EXPECT_EQ(Bytes(), 4001U);
}

TEST_F(Caching, KeepsNothingOfAFailure) {
  const auto fail = [](Numbered&) -> size_t { throw Internal("no"); };
  EXPECT_TRUE(Fails(Code::kInternal, "no", [&] { table_.FindOrMake(1, fail); }));
  EXPECT_EQ(Make(table_, 1)->number, 1);
  EXPECT_EQ(Bytes(), 10U);
}

TEST_F(Caching, OnlyCallersOfTheSameKeyWaitForItsMaker) {
  std::latch begun(1);
  std::latch may_end(1);
  auto slow = std::async(std::launch::async, [&] {
    return table_.FindOrMake(1, [&](Numbered&) { return begun.count_down(), may_end.wait(), 10; });
  });
  begun.wait();
  auto same = std::async(std::launch::async, [&] { return Make(table_, 1); });
  EXPECT_EQ(Make(table_, 4)->number, 4);
  may_end.count_down();
  EXPECT_EQ(same.get(), slow.get());
  EXPECT_EQ(made_, 1);
}

}  // namespace
}  // namespace ab
