// Finding fonts, and measuring and drawing ASCII text with FreeType.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <opencv2/core/mat.hpp>

#include "base/files.h"

// NOLINTBEGIN(readability-identifier-naming): FreeType's names
struct FT_LibraryRec_;
struct FT_FaceRec_;
// NOLINTEND(readability-identifier-naming)

namespace detr::synth {

enum class Weight : uint8_t { kRegular, kBold, kItalic };

// A family's files, by Weight. A style that it lacks is its regular one.
using Family = std::array<fs::path, 3>;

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

 private:
  struct Glyph {
    cv::Mat coverage;
    cv::Point offset;
    double advance;
  };

  const Glyph& glyph(char letter, int phase);

  std::shared_ptr<FT_LibraryRec_> library_;
  std::shared_ptr<FT_FaceRec_> face_;
  double squeeze_;
  std::map<std::pair<char, int>, Glyph> glyphs_;
};

}  // namespace detr::synth
