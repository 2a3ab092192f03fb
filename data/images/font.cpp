#include "data/images/font.h"

#include <freetype/freetype.h>

#include <cmath>
#include <opencv2/core.hpp>

#include "base/messages.h"
#include "base/resources.h"
#include "base/unicode.h"

namespace detr {
namespace {

// Letters are placed to a quarter of a pixel, as a PDF renderer does.
constexpr int kPhases = 4;
constexpr int kSubpixels = 64;  // FreeType's unit

}  // namespace

// conda rewrites the path within the program, so the compiler must not know its length.
fs::path default_fonts() {
  if (!resources().fonts.empty()) return resources().fonts;
  const char* const volatile folder = DETR_FONT_DIR;
  return static_cast<const char*>(folder);
}

std::shared_ptr<FT_FaceRec_> open_face(const fs::path& file) {
  FT_Library library = nullptr;
  if (FT_Init_FreeType(&library) != 0) throw std::bad_alloc();
  const std::shared_ptr<FT_LibraryRec_> owner(library, FT_Done_FreeType);  // which frees its faces too
  FT_Face face = nullptr;
  if (FT_New_Face(library, file.c_str(), 0, &face) != 0) return nullptr;
  return {owner, face};
}

Font::Font(const fs::path& file, double pixels, double squeeze) : face_(open_face(file)), squeeze_(squeeze) {
  if (!face_ || FT_Set_Char_Size(face_.get(), 0, std::lround(pixels * kSubpixels), 72, 72) != 0) {
    throw InputError("{}: cannot open the font.", file.string());
  }
}

const Font::Glyph& Font::glyph(char32_t letter, int phase) {
  const auto [entry, added] = glyphs_.try_emplace({letter, phase});
  if (!added) return entry->second;
  constexpr FT_Fixed kOne = 0x10000;
  FT_Matrix matrix{std::lround(squeeze_ * kOne), 0, 0, kOne};
  FT_Vector shift{phase * kSubpixels / kPhases, 0};
  FT_Set_Transform(face_.get(), &matrix, &shift);
  if (FT_Load_Char(face_.get(), letter, FT_LOAD_RENDER | FT_LOAD_NO_HINTING | FT_LOAD_NO_BITMAP) != 0) {
    throw InputError("the font {} cannot draw \"{}\". Remove it, or name other fonts with --fonts.", face_->family_name,
                     utf8_of({&letter, 1}));
  }
  const FT_GlyphSlotRec& slot = *face_->glyph;
  const cv::Size size(static_cast<int>(slot.bitmap.width), static_cast<int>(slot.bitmap.rows));
  entry->second = {size.empty() ? cv::Mat() : cv::Mat(size, CV_8U, slot.bitmap.buffer, slot.bitmap.pitch).clone(),
                   {slot.bitmap_left, -slot.bitmap_top},
                   static_cast<double>(slot.advance.x) / kSubpixels};
  return entry->second;
}

double Font::width(std::string_view text) {
  double total = 0;
  for (const char32_t letter : code_points(text)) total += glyph(letter, 0).advance;
  return total;
}

void Font::blend(cv::Mat& page, const cv::Mat& coverage, cv::Point corner, const cv::Vec3b& colour) {
  const cv::Rect visible = cv::Rect(corner, coverage.size()) & cv::Rect({}, page.size());
  for (int y = visible.y; y < visible.br().y; ++y) {
    for (int x = visible.x; x < visible.br().x; ++x) {
      const int cover = coverage.at<uint8_t>(y - corner.y, x - corner.x);
      auto& pixel = page.at<cv::Vec3b>(y, x);
      for (int i = 0; i < 3; ++i) pixel[i] = ((pixel[i] * (255 - cover)) + (colour[i] * cover) + 127) / 255;
    }
  }
}

void Font::draw(cv::Mat& page, std::string_view text, cv::Point2d start, const cv::Vec3b& colour) {
  for (const char32_t letter : code_points(text)) {
    const Glyph& shape = glyph(letter, static_cast<int>((start.x - std::floor(start.x)) * kPhases));
    blend(page, shape.coverage, cv::Point(cvFloor(start.x), cvRound(start.y)) + shape.offset, colour);
    start.x += shape.advance;
  }
}

void Font::draw_upwards(cv::Mat& page, std::string_view text, cv::Point2d start, const cv::Vec3b& colour) {
  for (const char32_t letter : code_points(text)) {
    const Glyph& shape = glyph(letter, 0);
    cv::Mat turned;
    if (!shape.coverage.empty()) cv::rotate(shape.coverage, turned, cv::ROTATE_90_COUNTERCLOCKWISE);
    blend(page, turned, cv::Point(start) + cv::Point(shape.offset.y, -shape.offset.x - turned.rows), colour);
    start.y -= shape.advance;
  }
}

}  // namespace detr
