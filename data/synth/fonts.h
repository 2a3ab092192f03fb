// Finding fonts, and measuring and drawing text with FreeType.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <opencv2/core/mat.hpp>
#include <vector>

#include "base/files.h"
#include "data/synth/texts.h"

// NOLINTBEGIN(readability-identifier-naming): FreeType's names
struct FT_LibraryRec_;
struct FT_FaceRec_;
// NOLINTEND(readability-identifier-naming)

namespace detr::synth {

enum class Weight : uint8_t { kRegular, kBold, kItalic };

struct Family {
  std::array<fs::path, 3> files;  // by Weight; a style that it lacks is its regular one
  std::vector<Script> scripts;    // those that it has, besides Latin
};

// The families of ordinary Latin text under `folder`. Proportional ones are listed several times, as they are
// far commoner in print. Throws if there is none.
std::vector<Family> find_families(const fs::path& folder);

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

  std::shared_ptr<FT_LibraryRec_> library_;
  std::shared_ptr<FT_FaceRec_> face_;
  double squeeze_;
  std::map<std::pair<char32_t, int>, Glyph> glyphs_;
};

}  // namespace detr::synth
