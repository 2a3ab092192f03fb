// The choice of a device, among made-up GPUs.
#include "detr/runtime/devices.h"

#include "kernels/cuda/stream.h"
#include "tests/support/surroundings.h"

namespace detr::test {
namespace {

TEST(DeviceChoice, ACardThatIsTooOldGivesOneWarningAndTheCpu) {
  DeviceChooser chooser({70});
  EXPECT_THAT(warnings_of([&] {
                EXPECT_EQ(chooser.choose(""), "cpu");
                EXPECT_EQ(chooser.choose(""), "cpu");
              }),
              testing::ElementsAre(testing::HasSubstr("capability 7.0, and this program needs 7.5")));
}

TEST(DeviceChoice, ACardThatIsTooOldIsRefusedIfItIsAskedFor) {
  EXPECT_THAT([] { DeviceChooser({61}).choose("cuda"); }, throws_error_with("GPU 0 has compute capability 6.1"));
  EXPECT_THAT(([] { DeviceChooser({90, 61}).choose("cuda:1"); }), throws_error_with("GPU 1 has"));
}

TEST(DeviceChoice, EachProcessTakesItsOwnOfTheCardsThatAreNewEnough) {
  DeviceChooser chooser({61, 75, 120});
  EXPECT_EQ(chooser.choose(""), "cuda:1");
  EXPECT_EQ(chooser.choose("cuda", 1), "cuda:2");
  EXPECT_EQ(chooser.choose("cuda:1", 1), "cuda:1");
  EXPECT_THAT([&] { chooser.choose("", 2); }, throws_error_with("one process a GPU"));
  EXPECT_THAT([&] { chooser.choose("cuda:3"); }, throws_error_with("sees 3 GPUs"));
  EXPECT_EQ(DeviceChooser({90}).choose("", 5), "cuda:0");
}

TEST(DeviceChoice, WithNoCardIsTheCpuInSilence) {
  DeviceChooser chooser(std::vector<int>{});
  EXPECT_THAT(warnings_of([&] { EXPECT_EQ(chooser.choose("", 1), "cpu"); }), testing::IsEmpty());
  EXPECT_THAT([&] { chooser.choose("cuda"); }, throws_error_with("sees 0 GPUs"));
}

TEST(Bfloat16, IsForAmpereAndLater) {
  EXPECT_FALSE(computes_bfloat16(75));
  for (const int capability : {80, 86, 90, 120}) EXPECT_TRUE(computes_bfloat16(capability));
}

}  // namespace
}  // namespace detr::test
