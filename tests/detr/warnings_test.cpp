// libtorch's warnings, and so the kernels', reach the log sink from every thread that the library works on.
#include <c10/util/Exception.h>

#include "detr/detr.h"
#include "tests/support/log.h"

namespace detr::test {
namespace {

class WarningImages final : public ImageSource {
 public:
  [[nodiscard]] cv::Mat image(const Sample& sample) const override {
    TORCH_WARN("from libtorch");
    return {sample.height, sample.width, CV_8UC1, cv::Scalar(255)};
  }
};

TEST(Warnings, OfLibtorchGoToTheSinkDuringACallAndNotAfterIt) {
  Dataset dataset{{{0, "table"}}};
  dataset.samples.resize(6, {.width = 64, .height = 64, .source = std::make_shared<WarningImages>()});
  const c10::WarningHandler* own = c10::WarningUtils::get_warning_handler();
  const CapturedLog log;
  evaluate(Detector("builtin", "cpu"), {.datasets = {dataset}, .split = "all"});
  EXPECT_THAT(log.messages, testing::Contains(testing::Pair(LogLevel::kWarning, "from libtorch")).Times(6));
  EXPECT_EQ(c10::WarningUtils::get_warning_handler(), own);
}

}  // namespace
}  // namespace detr::test
