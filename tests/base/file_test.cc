#include "base/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "support/testing.h"

namespace ab {
namespace {

TEST(AtomicFile, LeavesTheOldFileUntilItIsCommitted) {
  const TemporaryFolder folder;
  const Path path = folder.At("file");
  WriteFileAtomically(path, "old");
  const std::string large(1 << 20, 'x');
  AtomicFile file(path);
  file.Append("new");
  file.Append(large);
  EXPECT_EQ(ReadFile(path), "old");
  file.Commit();
  EXPECT_EQ(ReadFile(path), "new" + large);
  EXPECT_EQ(MatchingPaths(folder.At("*")).size(), 1U);
}

TEST(AtomicFile, LeavesNothingIfItIsAbandoned) {
  const TemporaryFolder folder;
  AtomicFile(folder.At("file")).Append("text");
  EXPECT_TRUE(MatchingPaths(folder.At("*")).empty());
}

TEST(AtomicFile, ReplacesWhatAKilledWriterLeftButNotWhatALivingOneHas) {
  const TemporaryFolder folder;
  AtomicFile living(folder.At("file"));
  living.Append("living");
  WriteFileAtomically(folder.At("file.tmp-1"), "killed");
  WriteFileAtomically(folder.At("file"), "quick");
  EXPECT_FALSE(PathExists(folder.At("file.tmp-1")));
  living.Commit();
  EXPECT_EQ(ReadFile(folder.At("file")), "living");
  EXPECT_EQ(MatchingPaths(folder.At("*")).size(), 1U);
}

TEST(Path, KeepsItsPermissionsOnAnotherThread) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("secret"), "");
  CreateFolders(folder.At("own"));
  const Path own(folder / "own", FileAccess::OfHost().Narrowed({folder / "own"}));
  std::jthread([&] {
    EXPECT_TRUE(IsFolder(own));
    EXPECT_TRUE(Fails(Code::kPermissionDenied, "reach", [&] { ReadFile(own + "/../secret"); }));
    EXPECT_TRUE(Fails(Code::kPermissionDenied, "reach", [&] { IsFolder(own.Parent()); }));
    EXPECT_TRUE(Fails(Code::kPermissionDenied, "written", [&] { CreateFolders(own + "/new"); }));
  });
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("file"), "old");
  ASSERT_EQ(chmod((folder / "file").c_str(), 0600), 0);
  ASSERT_EQ(symlink("file", (folder / "link").c_str()), 0);
  WriteFileAtomically(folder.At("link"), "new");
  EXPECT_EQ(ReadFile(folder.At("file")), "new");
  struct stat status {};
  ASSERT_EQ(stat((folder / "file").c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
}

TEST(AtomicFile, WritesThroughAPipe) {
  const TemporaryFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  const std::jthread writer([&] { WriteFileAtomically(folder.At("pipe"), "text"); });
  EXPECT_EQ(ReadFile(folder.At("pipe")), "text");
}

TEST(ReadFile, NamesTheCause) {
  const TemporaryFolder folder;
  EXPECT_TRUE(Fails(Code::kNotFound, "absent", [&] { ReadFile(folder.At("absent")); }));
  EXPECT_TRUE(Fails(Code::kFailedPrecondition, "a folder", [&] { ReadFile(folder.At("")); }));
  EXPECT_TRUE(
      Fails(Code::kUnimplemented, "local", [] { ReadFile(Path::OfHost("gs://bucket/file")); }));
  EXPECT_TRUE(
      Fails(Code::kInvalidArgument, "NUL", [] { ReadFile(Path::OfHost(std::string("a\0b", 3))); }));
}

TEST(InputFile, RefusesToReadPastTheEnd) {
  const TemporaryFolder folder;
  WriteFileAtomically(folder.At("file"), "abcdef");
  const InputFile file(Path::OfHost("file://" + folder / "file"));
  EXPECT_EQ(file.ReadAt(2, 4), "cdef");
  EXPECT_TRUE(Fails(Code::kDataLoss, "cut short", [&] { file.ReadAt(3, 4); }));
}

TEST(CreateFolders, MakesThoseAbove) {
  const TemporaryFolder folder;
  CreateFolders(folder.At("a/b/c/"));
  EXPECT_TRUE(IsFolder(folder.At("a/b/c")));
  WriteFileAtomically(folder.At("file"), "");
  EXPECT_TRUE(
      Fails(Code::kFailedPrecondition, "file", [&] { CreateFolders(folder.At("file/a")); }));
}

}  // namespace
}  // namespace ab
