#include "tables/page/rules.h"

#include <algorithm>
#include <opencv2/imgproc.hpp>

#include "data/words/scripts.h"

namespace detr {
namespace {

// In grey levels.
constexpr int kFaintestEdge = 16;

// In pixels: text that is taller is shrunk to this first, which also closes a scanned line's breaks and bends.
constexpr double kTallestWords = 20;

// Calls found(y, from, to) for each run of at least `least` pixels where the image is brighter or darker just below
// than just above.
template <typename Found>
void each_edge_across(const cv::Mat1b& grey, const cv::Mat1b& text, double least, const Found& found) {
  for (int y = 1; y + 1 < grey.rows; ++y) {
    const uint8_t* above = grey[y - 1];
    const uint8_t* below = grey[y + 1];
    const uint8_t* hidden = text[y];
    if (std::equal(above, above + grey.cols, below)) continue;
    for (int x = 0, from = 0, sign = 0; x <= grey.cols; ++x) {
      const int step = x < grey.cols && hidden[x] == 0 ? below[x] - above[x] : 0;
      const int here = (step > kFaintestEdge ? 1 : 0) - (step < -kFaintestEdge ? 1 : 0);
      if (here == sign) continue;
      if (sign != 0 && x - from >= least) found(y + 0.5, from, x);
      from = x;
      sign = here;
    }
  }
}

}  // namespace

std::vector<Box> find_rules(const cv::Mat& grey, std::span<const Word> words, bool shows_them) {
  const double height = usual_height(words);
  if (height < 1) return {};
  const double scale = std::min(kTallestWords / height, 1.0);
  cv::Mat shrunk;
  cv::resize(grey, shrunk, {cvCeil(grey.cols * scale), cvCeil(grey.rows * scale)}, 0, 0, cv::INTER_AREA);
  cv::Mat1b text(shrunk.size(), 0);
  for (const Word& word : words.first(shows_them ? words.size() : 0)) {
    const auto [x, y, w, h] = word.box;
    const cv::Rect2d core = cv::Rect2d(x * scale, (y + (0.1 * h)) * scale, w * scale, 0.8 * h * scale);
    text(cv::Rect(core & cv::Rect2d(0, 0, text.cols, text.rows)) & cv::Rect({}, text.size())) = 1;
  }
  std::vector<Box> rules;
  each_edge_across(shrunk, text, height * scale, [&](double y, int from, int to) {
    rules.push_back({from / scale, y / scale, (to - from) / scale, 0});
  });
  each_edge_across(cv::Mat(shrunk.t()), cv::Mat(text.t()), 0.8 * height * scale, [&](double x, int from, int to) {
    rules.push_back({x / scale, from / scale, 0, (to - from) / scale});
  });
  return rules;
}

}  // namespace detr
