#include "base/cores.h"

#include "base/file.h"
#include "base/limits.h"
#include "support/testing.h"

namespace ab {
namespace {

int64_t QuotaOf(const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  for (const auto& [name, text] : files) {
    CreateFolders(root.At(name).Parent());
    WriteFileAtomically(root.At(name), text);
  }
  return os::QuotaCores(root.path()).value_or(kMaxThreads);
}

TEST(Quota, OfVersion1IsFoundInTheOwnGroupAndItsAncestors) {
  const std::string cpu = "sys/fs/cgroup/cpu,cpuacct/";
  std::map<std::string, std::string> files = {
      {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/slice/job\n0::/\n"},
      {"proc/self/mountinfo",
       "39 36 0:35 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
       "37 36 0:33 / /sys/fs/cgroup/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"},
      {cpu + "cpu.cfs_quota_us", "-1"},
      {cpu + "slice/cpu.cfs_period_us", "100000"},
      {cpu + "slice/job/cpu.cfs_period_us", "100000"}};
  EXPECT_EQ(QuotaOf(files), kMaxThreads);
  files[cpu + "slice/job/cpu.cfs_quota_us"] = "450000";
  EXPECT_EQ(QuotaOf(files), 5);
  files[cpu + "slice/cpu.cfs_quota_us"] = "300000";
  EXPECT_EQ(QuotaOf(files), 3);
}

TEST(Quota, IsFoundWhereAContainerSeesOnlyItsPart) {
  EXPECT_EQ(QuotaOf({{"proc/self/cgroup", "4:cpu:/docker/7/inner\n"},
                     {"proc/self/mountinfo", "1 0 0:1 /docker/7 /cpu ro - cgroup cgroup rw,cpu\n"},
                     {"cpu/inner/cpu.cfs_quota_us", "200000"},
                     {"cpu/inner/cpu.cfs_period_us", "100000"}}),
            2);
}

TEST(Quota, OfVersion2IsTheTightest) {
  EXPECT_EQ(QuotaOf({{"proc/self/cgroup", "0::/a/b\n"},
                     {"proc/self/mountinfo", "1 0 0:1 / /unified rw - cgroup2 cgroup2 rw\n"},
                     {"unified/a/cpu.max", "400000 100000"},
                     {"unified/a/b/cpu.max", "max 100000"}}),
            4);
}

}  // namespace
}  // namespace ab
