#include "tables/layout/upright_page.h"

#include <opencv2/imgproc.hpp>

#include "data/images/image.h"
#include "tables/crop/frame.h"
#include "tables/page/rules.h"

namespace detr {
namespace {

// That also closes the breaks in a scan's rules.
cv::Mat no_finer_than_a_glance(const cv::Mat& picture, std::span<const Word> words) {
  constexpr double kTallestLine = 15;  // in pixels
  const double scale = kTallestLine / std::max(usual_height(words), kTallestLine);
  cv::Mat shrunk;
  cv::resize(picture, shrunk, {cvCeil(picture.cols * scale), cvCeil(picture.rows * scale)}, 0, 0, cv::INTER_AREA);
  return shrunk;
}

}  // namespace

UprightPage::UprightPage(const Page& page)
    : UprightPage(page.picture(kSideToGlance * page.sheets()), page.without_text(), page.size(), page.words(),
                  page.is_upside_down()) {}

UprightPage::UprightPage(const cv::Mat& picture, const std::vector<Word>& words)
    : UprightPage(no_finer_than_a_glance(picture, words), {}, picture.size(), words, false) {}

UprightPage::UprightPage(const cv::Mat& picture, const cv::Mat& bare, cv::Size2d size, std::vector<Word> words,
                         bool upside_down)
    : turn_(upside_down ? Turn::kUpsideDown : turn_of(words)),
      pixels_(picture.size()),
      scale_(picture.cols / size.width, picture.rows / size.height),
      picture_(turned_upright(picture, turn_)),
      bare_(bare.size() != picture.size() ? cv::Mat() : turned_upright(bare, turn_)),
      words_(std::move(words)) {
  std::erase_if(words_, [](const Word& word) { return word.text.find_first_not_of(" \t\r\n") == std::string::npos; });
  for (Word& word : words_) word.box = inward(word.box);
}

std::vector<Box> UprightPage::rules() const {
  return find_rules(in_colour(bare_.empty() ? picture_ : bare_, Colour::kGrey, "the page"), words_, bare_.empty());
}

Box UprightPage::inward(const Box& box) const {
  return upright({box.x * scale_.width, box.y * scale_.height, box.w * scale_.width, box.h * scale_.height}, turn_,
                 box_of(cv::Rect({}, pixels_)));
}

Box UprightPage::outward(const Box& box) const {
  const auto [x, y, w, h] = turned_back(box, turn_, pixels_);
  return {x / scale_.width, y / scale_.height, w / scale_.width, h / scale_.height};
}

}  // namespace detr
