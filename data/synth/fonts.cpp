#include "data/synth/fonts.h"

#include <freetype/freetype.h>

#include <algorithm>
#include <cmath>
#include <opencv2/core.hpp>
#include <optional>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"

namespace detr::synth {
namespace {

// Letters are placed to a quarter of a pixel, as a PDF renderer does.
constexpr int kPhases = 4;
constexpr int kSubpixels = 64;  // FreeType's unit
constexpr int kProportionalShare = 2;

std::shared_ptr<FT_LibraryRec_> open_library() {
  FT_Library library = nullptr;
  if (FT_Init_FreeType(&library) != 0) throw std::bad_alloc();
  return {library, FT_Done_FreeType};
}

// Null if the file is not a font.
std::shared_ptr<FT_FaceRec_> open_face(FT_Library library, const fs::path& file) {
  FT_Face face = nullptr;
  if (FT_New_Face(library, file.c_str(), 0, &face) != 0) return nullptr;
  return {face, FT_Done_Face};
}

bool is_text_font(FT_Face face) {
  return FT_IS_SCALABLE(face) && !FT_HAS_MULTIPLE_MASTERS(face) && face->family_name != nullptr &&
         face->style_name != nullptr && std::string_view(face->family_name).find("Math") == std::string_view::npos &&
         std::ranges::all_of(std::string_view("aZ09$%("), [&](char c) { return FT_Get_Char_Index(face, c) != 0; });
}

// Nothing for light, black and the other styles that tables rarely use.
std::optional<Weight> weight_of(std::string_view style) {
  if (style.empty() || style == "regular" || style == "book" || style == "roman") return Weight::kRegular;
  if (style == "bold") return Weight::kBold;
  if (style == "italic" || style == "oblique") return Weight::kItalic;
  return std::nullopt;
}

std::vector<Script> scripts_of(FT_Face face) {
  std::vector<Script> scripts;
  for (const Script script : {Script::kCapitals, Script::kGreek, Script::kCyrillic, Script::kHebrew, Script::kArabic,
                              Script::kHan, Script::kHangul}) {
    if (FT_Get_Char_Index(face, alphabet_of(script).first) != 0) scripts.push_back(script);
  }
  return scripts;
}

}  // namespace

std::vector<Family> find_families(const fs::path& folder) {
  constexpr std::string_view kCondensed = "condensed";
  const auto library = open_library();
  std::map<std::string, Family> by_name;
  std::map<std::string, bool> monospaced;
  for (const fs::path& file : list_tree(folder)) {
    if (extension_of(file) != ".ttf" && extension_of(file) != ".otf") continue;
    const auto face = open_face(library.get(), file);
    if (!face || !is_text_font(face.get())) continue;
    std::string name = face->family_name;
    std::string style = lower_case(face->style_name);
    if (style.starts_with(kCondensed)) {
      name += kCondensed;
      style.erase(0, kCondensed.size());
    }
    if (const std::optional<Weight> weight = weight_of(trimmed(style))) {
      by_name[name].files.at(static_cast<int>(*weight)) = file;
      if (*weight == Weight::kRegular) by_name[name].scripts = scripts_of(face.get());
      monospaced[name] = FT_IS_FIXED_WIDTH(face);
    }
  }
  std::vector<Family> families;
  for (auto& [name, family] : by_name) {
    if (family.files[0].empty()) continue;
    std::ranges::replace(family.files, fs::path(), family.files[0]);
    families.insert(families.end(), monospaced[name] ? 1 : kProportionalShare, family);
  }
  if (families.empty()) {
    throw InputError(
        "{}: found no regular TrueType or OpenType font with Latin letters.\nName a folder of fonts with --fonts.",
        folder.string());
  }
  return families;
}

Font::Font(const fs::path& file, double pixels, double squeeze)
    : library_(open_library()), face_(open_face(library_.get(), file)), squeeze_(squeeze) {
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

}  // namespace detr::synth
