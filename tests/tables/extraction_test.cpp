// Extraction with a model that is no network, in a program that has no libtorch.
#include "tables/extraction.h"

#include <gmock/gmock.h>

#include <opencv2/imgproc.hpp>

#include "predict/card.h"
#include "tables/grid/grid.h"

namespace detr::test {
namespace {

// It finds three rows, and takes the two columns for one.
Predictor one_column_model() {
  const auto run = [](const cv::Mat& /*image*/, const std::vector<Word>& /*words*/) {
    std::vector<Detection> found = {{{0, 0, 200, 90}, 1, kColumn}};
    for (const double y : {0, 30, 60}) found.push_back({{0, y, 200, 30}, 1, kRow});
    return found;
  };
  return {std::make_shared<Card>(Card{Resizing{}, table_classes(), false, 0.5, 0}), run};
}

std::string csv_without(const std::vector<std::string>& corrections) {
  cv::Mat image(90, 200, CV_8U, cv::Scalar(255));
  std::vector<Word> words;
  for (const int y : {10, 40, 70}) {
    for (const int x : {10, 150}) {
      words.push_back({{1.0 * x, 1.0 * y, 20, 10}, std::to_string(x + y)});
      cv::putText(image, words.back().text, {x, y + 9}, cv::FONT_HERSHEY_PLAIN, 0.7, 0);
    }
  }
  const Backend backend{.load = [](const std::string& /*name*/) { return one_column_model(); },
                        .for_each = [](size_t /*count*/, const auto& work) { work(0); }};
  std::string csv;
  extract({{.image = image}}, {.options = {.without = corrections}, .words = {words}}, backend,
          [&](const PageResult& result) { csv += to_csv(result.tables.at(0).table); });
  return csv;
}

TEST(Extraction, TakesAnyPredictorAndLeavesOutANamedCorrection) {
  EXPECT_EQ(csv_without({}), "20,160\n50,190\n80,220\n");
  EXPECT_EQ(csv_without({"split-at-gutters"}), "20 160\n50 190\n80 220\n");
  EXPECT_THAT([] { csv_without({"gutters"}); }, testing::ThrowsMessage<Error>(testing::HasSubstr("split-at-gutters")));
}

}  // namespace
}  // namespace detr::test
