#include <thread>

#include "base/file.h"
#include "base/os/files.h"
#include "base/os/libraries.h"
#include "base/os/names.h"
#include "base/os/threading.h"
#include "base/os/whole_pages.h"
#include "support/testing.h"

namespace ab {
namespace {

TEST(SystemNames, HaveAFolderAndAName) {
  for (const auto& [path, folder, name] :
       {std::tuple("a/b/c", "a/b", "c"), {"c", ".", "c"}, {"/c", "/", "c"}, {"a/", "a", ""}}) {
    EXPECT_EQ(os::FolderOf(path), folder);
    EXPECT_EQ(os::NameOf(path), name);
  }
}

TEST(SystemNames, StayInAFolderUnlessTheyClimbOrAreAbsolute) {
  for (const char* name : {"a", "a/b", "./a", "a..b", "..a/b.."})
    EXPECT_TRUE(os::StaysInFolder(name)) << name;
  for (const char* name : {"..", "../a", "a/..", "a/../b", "/a"})
    EXPECT_FALSE(os::StaysInFolder(name)) << name;
  EXPECT_FALSE(os::StaysInFolder({"..\0a", 4}));
}

TEST(SystemFiles, AreLockedByOneAtATime) {
  const TemporaryFolder folder;
  {
    const os::File lock = os::File::FolderLock(folder.path().c_str(), false);
    EXPECT_TRUE(lock);
    EXPECT_FALSE(os::File::FolderLock(folder.path().c_str(), false));
    EXPECT_EQ(errno, EWOULDBLOCK);
  }
  EXPECT_TRUE(os::File::FolderLock(folder.path().c_str(), false));
}

TEST(SystemFiles, ATemporaryOneHasNoNameAndGrowsAtItsEnd) {
  const TemporaryFolder folder;
  const os::File file = os::File::Temporary(folder.path());
  std::string bytes(3, '\0');
  ASSERT_TRUE(file.Append("abc"));
  EXPECT_EQ(file.ReadAt(0, std::span(bytes).first(1)), 1);
  ASSERT_TRUE(file.Append("d"));
  EXPECT_EQ(file.ReadAt(1, bytes), 3);
  EXPECT_EQ(bytes, "bcd");
  EXPECT_TRUE(NamesIn(Path::OfHost(folder.path())).empty());
}

TEST(SystemPages, HintsTouchOnlyWholeOnes) {
  const size_t page = os::PageSize();
  std::vector<std::byte> memory(4 * page, std::byte{1});
  const os::Bytes whole = os::WholePagesIn(memory).first(3 * page);
  EXPECT_TRUE(os::WholePagesIn(whole.subspan(1, page)).empty());
  EXPECT_EQ(os::WholePagesIn(whole.subspan(1, 2 * page)).data(), &whole[page]);
  os::DiscardPages(whole.subspan(1, 2 * page));
  EXPECT_EQ(whole[page - 1], std::byte{1});
  EXPECT_EQ(whole[2 * page], std::byte{1});
}

TEST(SystemThreads, EachHasItsOwnValueUntilItEnds) {
  static const os::ThreadKey key([](void* count) { ++*static_cast<int*>(count); });
  int ended = 0;
  std::thread([&] { key.Set(&ended); }).join();
  EXPECT_EQ(ended, 1);
  EXPECT_EQ(key.Get(), nullptr);
}

TEST(SystemLibraries, AFailureIsExplained) {
  EXPECT_EQ(os::OpenLibrary("./absent.so"), nullptr);
  EXPECT_NE(os::LibraryError().find("absent.so"), std::string::npos);
  EXPECT_GE(os::OwnBuildId().size(), 32);
}

}  // namespace
}  // namespace ab
