#include "tensorflow/c/env.h"

#include <pthread.h>

#include <chrono>

#include "api/helpers.h"

namespace anabranch {
namespace {

using detail::Call;
using detail::Owned;

TEST(Environment, WritesListsAndDeletesFiles) {
  const Folder folder;
  Call(TF_CreateDir, (folder / "a").c_str());
  TF_WritableFileHandle* file = nullptr;
  Call(TF_NewWritableFile, (folder / "a/b").c_str(), &file);
  Call(TF_AppendWritableFile, file, "abc", 3);
  Call(TF_CloseWritableFile, file);
  TF_FileStatistics statistics{};
  Call(TF_FileStat, (folder / "a/b").c_str(), &statistics);
  EXPECT_EQ(statistics.length, 3);
  const Owned<TF_StringStream, TF_StringStreamDone> children(
      Call(TF_GetChildren, (folder / "a").c_str()));
  const char* name = nullptr;
  ASSERT_TRUE(TF_StringStreamNext(children.get(), &name));
  EXPECT_STREQ(name, "b");
  int64_t left = 0;
  Call(TF_DeleteRecursively, (folder / "a").c_str(), &left, &left);
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "a/b", [&] { Call(TF_DeleteFile, (folder / "a/b").c_str()); }));
}

TEST(Environment, FlushingAndSyncingShowWhatWasWritten) {
  const Folder folder;
  TF_WritableFileHandle* file = nullptr;
  Call(TF_NewWritableFile, (folder / "a").c_str(), &file);
  size_t written = 0;
  for (const auto show : {TF_FlushWritableFile, TF_SyncWritableFile}) {
    Call(TF_AppendWritableFile, file, "abc", 3);
    Call(show, file);
    EXPECT_EQ(std::filesystem::file_size(folder / "a"), written += 3);
  }
  Call(TF_CloseWritableFile, file);
}

TEST(Environment, DeletesAFolderOnlyIfItIsEmpty) {
  const Folder folder;
  Call(TF_CreateDir, (folder / "a").c_str());
  const auto remove = [&] { Call(TF_DeleteDir, (folder / "a").c_str()); };
  const std::string file = folder.Write("a/b", "");
  EXPECT_TRUE(Fails(TF_FAILED_PRECONDITION, "cannot delete", remove));
  Call(TF_DeleteFile, file.c_str());
  remove();
  EXPECT_FALSE(std::filesystem::exists(folder / "a"));
}

TEST(Environment, NamesNewFilesInTheTemporaryFolder) {
  const Owned<TF_StringStream, TF_StringStreamDone> folders(TF_GetLocalTempDirectories());
  const char* folder = nullptr;
  ASSERT_TRUE(TF_StringStreamNext(folders.get(), &folder));
  EXPECT_TRUE(std::filesystem::equivalent(folder, std::filesystem::temp_directory_path()));
  const Owned<char, free> first(TF_GetTempFileName("txt")), second(TF_GetTempFileName("txt"));
  EXPECT_STRNE(first.get(), second.get());
  const std::filesystem::path path = first.get();
  EXPECT_EQ(path.parent_path() / "", folder);
  EXPECT_EQ(path.extension(), ".txt");
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Environment, TellsTheTimeSinceTheEpoch) {
  const auto now = [] {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  };
  for (const auto& [read, unit] : {std::pair(&TF_NowNanos, 1), std::pair(&TF_NowMicros, 1'000),
                                   std::pair(&TF_NowSeconds, 1'000'000'000)}) {
    const int64_t before = now();
    const auto time = static_cast<int64_t>(read());
    EXPECT_GE(time, before / unit);
    EXPECT_LE(time, now() / unit);
  }
}

TEST(Environment, RunsAThreadOnAStackOfTheSizeAskedFor) {
  TF_ThreadOptions options{1, 1, 1};
  TF_DefaultThreadOptions(&options);
  EXPECT_EQ(std::tuple(options.stack_size, options.guard_size, options.numa_node),
            std::tuple(size_t{0}, size_t{0}, -1));
  options.stack_size = 24 << 20;
  const auto measure = [](void* size) {
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, static_cast<size_t*>(size));
    pthread_attr_destroy(&attributes);
  };
  size_t size = 0;
  TF_JoinThread(TF_StartThread(&options, "measure", measure, &size));
  EXPECT_GE(size, options.stack_size);
}

TEST(Environment, FindsSymbolsInSharedLibraries) {
  void* library = Call(TF_LoadSharedLibrary, "libm.so.6");
  EXPECT_EQ(reinterpret_cast<double (*)(double)>(Call(TF_GetSymbolFromLibrary, library, "sqrt"))(9),
            3);
  EXPECT_TRUE(
      Fails(TF_NOT_FOUND, "absent", [&] { Call(TF_GetSymbolFromLibrary, library, "absent"); }));
  EXPECT_TRUE(Fails(TF_NOT_FOUND, "absent.so", [] { Call(TF_LoadSharedLibrary, "./absent.so"); }));
}

}  // namespace
}  // namespace anabranch
