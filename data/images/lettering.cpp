#include "data/images/lettering.h"

#include <freetype/freetype.h>
#include <unicode/ubidi.h>
#include <unicode/uscript.h>
#include <unicode/ushape.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <opencv2/imgproc.hpp>

#include "base/unicode.h"
#include "data/images/font.h"

namespace detr {
namespace {

// Others, such as India's, merge and reorder their letters by rules that only a shaping engine knows.
bool is_set_letter_by_letter(char32_t letter) {
  constexpr std::array kScripts = {USCRIPT_COMMON,   USCRIPT_INHERITED, USCRIPT_LATIN,    USCRIPT_GREEK,
                                   USCRIPT_CYRILLIC, USCRIPT_ARMENIAN,  USCRIPT_GEORGIAN, USCRIPT_HEBREW,
                                   USCRIPT_ARABIC,   USCRIPT_ETHIOPIC,  USCRIPT_THAI,     USCRIPT_HAN,
                                   USCRIPT_HIRAGANA, USCRIPT_KATAKANA,  USCRIPT_HANGUL,   USCRIPT_BOPOMOFO};
  UErrorCode status = U_ZERO_ERROR;
  return std::ranges::count(kScripts, uscript_getScript(static_cast<UChar32>(letter), &status)) > 0;
}

// From left to right, with Arabic letters in their joined forms.
std::string in_drawing_order(const std::string& text) {
  std::u16string given;
  for (const char32_t letter : code_points(text)) {
    if (U16_LENGTH(letter) == 2) given += U16_LEAD(letter);
    given += U16_LENGTH(letter) == 2 ? U16_TRAIL(letter) : static_cast<char16_t>(letter);
  }
  const auto room = static_cast<int32_t>(given.size());
  std::u16string joined(room, 0);
  UErrorCode status = U_ZERO_ERROR;
  const int32_t length = u_shapeArabic(given.data(), room, joined.data(), room, U_SHAPE_LETTERS_SHAPE, &status);
  const std::unique_ptr<UBiDi, void (*)(UBiDi*)> line(ubidi_open(), ubidi_close);
  ubidi_setPara(line.get(), joined.data(), length, UBIDI_DEFAULT_LTR, nullptr, &status);
  const int32_t kept =
      ubidi_writeReordered(line.get(), given.data(), room, UBIDI_DO_MIRRORING | UBIDI_REMOVE_BIDI_CONTROLS, &status);
  if (U_FAILURE(status) != 0) return text;
  return from_utf16({reinterpret_cast<const char*>(given.data()), sizeof(char16_t) * kept}, std::endian::native);
}

// Plain faces without serifs come first, and those have the shortest names.
std::vector<fs::path> list_fonts() {
  std::vector<fs::path> files;
  for (const fs::path& folder : {default_fonts(), fs::path("/usr/share/fonts"), fs::path("/usr/local/share/fonts")}) {
    if (is_folder(folder)) std::ranges::move(list_tree(folder), std::back_inserter(files));
  }
  std::ranges::stable_sort(files, {}, [](const fs::path& file) {
    const std::string name = file.stem();
    return std::tuple(name != "DejaVuSans", name.find("Regular") == std::string::npos, name.size());
  });
  return files;
}

// Empty if there is none. The text is in drawing order.
fs::path font_for(const std::string& text) {
  static const std::vector<fs::path> kFonts = list_fonts();
  static std::mutex mutex;
  static std::map<std::u32string, fs::path> known;
  const std::u32string letters = code_points(text);
  const std::scoped_lock lock(mutex);
  const auto [entry, is_new] = known.try_emplace(letters);
  if (!is_new || !std::ranges::all_of(letters, is_set_letter_by_letter)) return entry->second;
  const auto found = std::ranges::find_if(kFonts, [&](const fs::path& file) {
    const auto face = open_face(file);
    return face && FT_IS_SCALABLE(face) && !FT_HAS_COLOR(face) &&
           std::ranges::all_of(letters, [&](char32_t letter) { return FT_Get_Char_Index(face.get(), letter) != 0; });
  });
  if (found != kFonts.end()) entry->second = *found;
  return entry->second;
}

}  // namespace

bool can_be_lettered(const std::string& text) {
  return std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }) ||
         !font_for(in_drawing_order(text)).empty();
}

cv::Mat lettered(const std::string& text, int height, const cv::Scalar& ground) {
  const bool is_light = ground.dot(cv::Scalar(0.114, 0.587, 0.299)) > 140;
  const cv::Vec3b ink = cv::Vec3b::all(is_light ? 0 : 255);
  const cv::Point start(height / 5, cvRound(0.76 * height));
  const std::string ordered = in_drawing_order(text);
  const fs::path file = font_for(ordered);
  if (file.empty()) {
    const double scale = height / 38.0;
    const int weight = std::max(height / 14, 1);
    const int width = cv::getTextSize(text, cv::FONT_HERSHEY_SIMPLEX, scale, weight, nullptr).width;
    cv::Mat picture(height, width + (2 * start.x), CV_8UC3, ground);
    cv::putText(picture, text, start, cv::FONT_HERSHEY_SIMPLEX, scale, cv::Scalar::all(ink[0]), weight, cv::LINE_AA);
    return picture;
  }
  Font font(file, 0.78 * height, 1);
  cv::Mat picture(height, cvCeil(font.width(ordered)) + (2 * start.x), CV_8UC3, ground);
  font.draw(picture, ordered, start, ink);
  return picture;
}

}  // namespace detr
