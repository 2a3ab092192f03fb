// Measuring and drawing text with FreeType.
#pragma once

#include <map>
#include <memory>
#include <opencv2/core/mat.hpp>

#include "base/files.h"

struct FT_FaceRec_;  // NOLINT(readability-identifier-naming): FreeType's name

namespace detr {

// The package's, or else the one that the build chose.
fs::path default_fonts();

// Null if the file is not a font.
std::shared_ptr<FT_FaceRec_> open_face(const fs::path& file);

// One font at one size, for one thread.
class Font {
 public:
  // `squeeze` scales the width of the letters.
  Font(const fs::path& file, double pixels, double squeeze);

  double width(std::string_view text);

  // Onto a BGR page; `start` is on the baseline.
  void draw(cv::Mat& page, std::string_view text, cv::Point2d start, const cv::Vec3b& colour);
  void draw_upwards(cv::Mat& page, std::string_view text, cv::Point2d start, const cv::Vec3b& colour);

 private:
  struct Glyph {
    cv::Mat coverage;
    cv::Point offset;
    double advance;
  };

  const Glyph& glyph(char32_t letter, int phase);
  static void blend(cv::Mat& page, const cv::Mat& coverage, cv::Point corner, const cv::Vec3b& colour);

  std::shared_ptr<FT_FaceRec_> face_;
  double squeeze_;
  std::map<std::pair<char32_t, int>, Glyph> glyphs_;
};

}  // namespace detr
