#include "base/cpu_quota.h"

#include <gtest/gtest.h>

#include <map>

#include "base/files.h"
#include "base/temporary_folder.h"

namespace detr::test {
namespace {

std::optional<int> quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  write_file(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write_file(root / "sys/fs/cgroup" / name, text);
  return cpu_quota(root / "");
}

TEST(CpuQuota, IsTheLeastOfAGroupAndItsParents) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "250000 100000\n"}}), 3);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("0::/job/step\n", {{"job/cpu.max", "50000 100000\n"}, {"job/step/cpu.max", "400000 100000\n"}}),
            1);
  EXPECT_EQ(quota_with("0::/job\n", {{"other/cpu.max", "100000 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with("", {}), std::nullopt);
}

TEST(CpuQuota, IsReadFromTheFirstVersionOfControlGroups) {
  const auto of = [](const std::string& quota) {
    return quota_with("5:memory:/docker/a\n4:cpu,cpuacct:/docker/a\n",
                      {{"cpu,cpuacct/cpu.cfs_quota_us", quota}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(of("200000\n"), 2);
  EXPECT_EQ(of("-1\n"), std::nullopt);
}

}  // namespace
}  // namespace detr::test
