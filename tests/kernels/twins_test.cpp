#include "kernels/twins.h"

#include <c10/util/Exception.h>
#include <gmock/gmock.h>

#include <vector>

namespace detr {
namespace {

class SelfTestTest : public testing::Test, private c10::WarningHandler {
 protected:
  std::vector<std::string> warnings_;

 private:
  void process(const c10::Warning& warning) override { warnings_.push_back(warning.msg()); }

  c10::WarningUtils::WarningHandlerGuard guard_{this};
};

TEST_F(SelfTestTest, RunsOnceADeviceAndWarnsOnceOfAFailure) {
  int runs = 0;
  SelfTest self_test("toy", [&](c10::Device device) {
    ++runs;
    return device.index() == 0;
  });
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(self_test.passes({c10::kCUDA, 0}));
    EXPECT_FALSE(self_test.passes({c10::kCUDA, 1}));
  }
  EXPECT_EQ(runs, 2);
  EXPECT_THAT(warnings_, testing::ElementsAre(testing::HasSubstr("toy kernel failed its self-test on cuda:1")));
}

TEST_F(SelfTestTest, AKernelThatThrowsGivesWayToItsTwin) {
  SelfTest self_test("toy", [](c10::Device) -> bool { throw std::runtime_error("no kernel image"); });
  EXPECT_FALSE(self_test.passes({c10::kCUDA, 0}));
  EXPECT_THAT(warnings_, testing::ElementsAre(testing::HasSubstr("no kernel image")));
}

TEST_F(SelfTestTest, IsNotRunInACaptureButItsFailureIsHeededThere) {
  int runs = 0;
  SelfTest self_test("toy", [&](c10::Device) { return ++runs == 0; });
  EXPECT_TRUE(self_test.passes({c10::kCUDA, 0}, /*capturing=*/true));
  EXPECT_EQ(runs, 0);
  EXPECT_FALSE(self_test.passes({c10::kCUDA, 0}));
  EXPECT_FALSE(self_test.passes({c10::kCUDA, 0}, /*capturing=*/true));
}

}  // namespace
}  // namespace detr
