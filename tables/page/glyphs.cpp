#include "tables/page/glyphs.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "data/characters.h"
#include "tables/page/shapes.h"

namespace detr {
namespace {

// A font with no more glyphs than this on a page is read sign by sign, and not by OCR.
constexpr size_t kMostSigns = 8;
constexpr size_t kFewestLettersOfAWord = 4;

// Fonts whose letters come as their bytes, or in the private use area, with the signs that tables have.
struct SymbolFont {
  std::string_view name;
  std::u32string_view bytes, signs;
};

constexpr auto kSymbolFonts = std::to_array<SymbolFont>({
    {"wingdings2", U"OPQRST\x97\x98\x99\xA2\xA3", U"✗✓☒☑☒☒•●○■☐"},
    {"wingdings3", U"pqrstu", U"▲▼△▽◀▶"},
    {"wingdings", U"\xFB\xFC\xFD\xFE\xA7\xA8\x9F\xA1\xD8\xE0\xE8\xE9\xEAlmnopqrux", U"✗✓☒☑•☐•○•→→↑↓●○•☐☐☐☐◆☒"},
    {"symbol",
     U" -+=<>*%().,/"
     U"0123456789abgdelmpstDSW\xA3\xB3\xB1\xB4\xB0\xB7\xB8\xB9\xBB\xA5\xAC\xAD\xAE\xAF\xD6\xD7\xA2\xD2\xD3\xD4",
     U" −+=<>∗%().,/0123456789αβγδελμπστΔΣΩ≤≥±×°•÷≠≈∞←↑→↓√⋅′®©™"},
});

// Han and Hangul.
bool is_square_letter(char32_t code) {
  return (code >= 0x3400 && code <= 0x9FFF) || (code >= 0xAC00 && code <= 0xD7A3);
}

char32_t by_font_name(const Letter& letter, const std::string& name) {
  const auto* font =
      std::ranges::find_if(kSymbolFonts, [&](const SymbolFont& one) { return name.starts_with(one.name); });
  const bool as_byte =
      letter.code <= 0xFF && (letter.unmapped || (font != kSymbolFonts.end() && font->name != "symbol"));
  if (font == kSymbolFonts.end() || (!as_byte && letter.code >> 8U != 0xF0)) return 0;
  const size_t place = font->bytes.find(letter.code & 0xFFU);
  return place == std::u32string_view::npos ? 0 : font->signs[place];
}

double top_of(const Letter& letter) { return std::max(letter.above(letter.ink.tl()), letter.above(letter.ink.br())); }
double foot_of(const Letter& letter) { return std::min(letter.above(letter.ink.tl()), letter.above(letter.ink.br())); }

// Whether its shape could not be that letter's, in a font whose capitals are so tall.
bool is_misnamed(const Letter& letter, double capital, const PdfContent& content) {
  const auto among = [&](std::u32string_view codes) { return codes.find(letter.code) != std::u32string_view::npos; };
  const double top = top_of(letter) / capital;
  const double foot = foot_of(letter) / capital;
  if (is_square_letter(letter.code)) return std::min(letter.box.width, letter.box.height) < 0.65 * letter.size;
  if (among(U".,")) return top > 0.45;
  if (among(U"-")) return top - foot > 0.35;
  if (letter.code > 'z' || among(U"!\"'*+:;<=>^_`")) return false;
  if (top - foot < 0.4 || (among(U"gpqy") && foot > -0.1) ||
      (among(U"ABDEFHKLMNPTbdhkl") && (top < 0.75 || foot < -0.15)))
    return true;
  const bool has_none = among(U"12357CEFGHIJKLMNSTUVWXYZchlmnrstuvwxyz");
  if (!has_none && !among(U"0689ABDOPRbdeopq")) return false;
  const std::optional<int> holes = letter.unmapped ? std::nullopt : content.count_holes(letter);
  return holes && (has_none ? *holes > 0 : *holes < (among(U"8B") ? 2 : 1));
}

char32_t by_shape(const Letter& letter, const PdfContent& content) {
  const double rim = 0.08 * std::max(letter.ink.width, letter.ink.height);
  if (rim <= 0) return kUnreadable;
  const char32_t sign =
      sign_of_shape(mask_of_shape(content.draw(letter.ink - cv::Point2d(rim, rim) + cv::Size2d(2 * rim, 2 * rim), 48)));
  const bool small = top_of(letter) - foot_of(letter) < 0.55 * letter.size;
  if (sign == U'○' && small) return foot_of(letter) > 0.25 * letter.size ? U'°' : kUnreadable;
  if (sign == U'●' && small) return U'•';
  return sign == U'✗' && small ? U'×' : sign;
}

struct FontFinding {
  std::map<char32_t, char32_t> codes;  // for those that it gives
  bool doubted = false;
};

using Glyphs = std::map<char32_t, const Letter*>;  // one letter for each code that a font gives

// Those that the font's name does not settle, and that are not what they are said to be.
std::vector<const Letter*> wrong_glyphs(const Glyphs& glyphs, const FontFinding& settled, const PdfContent& content) {
  double tallest = 0;
  for (const auto& [code, letter] : glyphs) tallest = std::max(tallest, top_of(*letter));
  std::vector<const Letter*> wrong;
  for (const auto& [code, letter] : glyphs) {
    const double capital = letter->size > 0 ? 0.68 * letter->size : 0.9 * tallest;
    const bool may_be_sign = glyphs.size() <= kMostSigns && (letter->unmapped || (code >= 0xBC && code <= 0xFF));
    if (!settled.codes.contains(code) && (is_unnamed(code) || may_be_sign || is_misnamed(*letter, capital, content)))
      wrong.push_back(letter);
  }
  return wrong;
}

bool lies(const Glyphs& glyphs, const std::u32string& unsettled) {
  // No honest font has a hole in one of the first, and none in one of the second.
  const bool shuffles_digits = unsettled.find_first_of(U"12357") != std::u32string::npos &&
                               unsettled.find_first_of(U"0689") != std::u32string::npos;
  // Text of another alphabet that is taken for Latin-1 has hardly anything but accents.
  const size_t accented = std::distance(glyphs.lower_bound(0xC0), glyphs.upper_bound(0xFF));
  return shuffles_digits || (unsettled.size() >= 3 && 5 * unsettled.size() >= glyphs.size()) ||
         (accented > kMostSigns && 2 * accented > glyphs.size());
}

// A font that `spells` words is no font of signs.
FontFinding check_font(const Glyphs& glyphs, bool spells, const PdfContent& content) {
  std::string name = lower_case(content.font_name(*glyphs.begin()->second));
  name.erase(0, name.find('+') + 1);  // a subset's tag
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '-'; });
  FontFinding finding;
  for (const auto& [code, letter] : glyphs) {
    if (const char32_t sign = by_font_name(*letter, name); sign != 0) finding.codes[code] = sign;
  }
  const std::vector<const Letter*> wrong = wrong_glyphs(glyphs, finding, content);
  const bool of_signs = spells ? 5 * wrong.size() < glyphs.size() : wrong.size() <= kMostSigns;
  std::u32string unsettled;
  for (const Letter* letter : wrong) {
    const bool unnamed = is_unnamed(letter->code);
    const char32_t sign = of_signs && (unnamed || !spells) ? by_shape(*letter, content) : kUnreadable;
    const bool overrules = std::u32string_view(U"−+±=×≤≥≈✓").find(sign) != std::u32string_view::npos &&
                           letter->code != '-' && letter->code != 'x';
    if (unnamed || overrules) finding.codes[letter->code] = sign;
    if (sign == kUnreadable) unsettled += letter->code;
  }
  // The calligraphic capitals of mathematics have loops.
  const bool is_calligraphic = std::ranges::any_of(std::array{"symbol", "cmsy", "rsfs", "eusm"}, [&](const char* part) {
    return name.find(part) != std::string::npos;
  });
  const bool are_capitals = unsettled.find_first_not_of(U"ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::u32string::npos;
  finding.doubted =
      (spells || glyphs.size() > kMostSigns) && !(is_calligraphic && are_capitals) && lies(glyphs, unsettled);
  return finding;
}

}  // namespace

void check_glyphs(std::vector<Letter>& letters, const PdfContent& content) {
  const auto font_of = [&](const Letter& letter) { return content.objects()[letter.object].font; };
  std::map<pdfium::Handle, Glyphs> fonts;
  std::set<pdfium::Handle> spelling;
  for (size_t i = 0, run = 0; i < letters.size(); ++i) {
    const Letter& letter = letters[i];
    const bool goes_on = i > 0 && !letter.is_blank() && !letters[i - 1].is_blank() &&
                         font_of(letters[i - 1]) == font_of(letter) && letters[i - 1].code != letter.code;
    run = goes_on ? run + 1 : 1;
    if (run >= kFewestLettersOfAWord) spelling.insert(font_of(letter));
    // The letters of a ligature share its ink, and a slanting one's box says little.
    const auto shares_ink = [&](size_t other) { return other < letters.size() && letters[other].ink == letter.ink; };
    if (letter.is_blank() || shares_ink(i - 1) || shares_ink(i + 1) ||
        std::abs(letter.direction.x * letter.direction.y) > 0.02)
      continue;
    fonts[font_of(letter)].try_emplace(letter.code, &letter);
  }
  std::map<pdfium::Handle, FontFinding> findings;
  for (const auto& [font, glyphs] : fonts) findings[font] = check_font(glyphs, spelling.contains(font), content);
  for (Letter& letter : letters) {
    if (letter.is_blank()) continue;
    const FontFinding& finding = findings[font_of(letter)];
    if (const auto better = finding.codes.find(letter.code); better != finding.codes.end())
      letter.code = better->second;
    if (finding.doubted) letter.confidence = kDoubtedFont;
  }
}

}  // namespace detr
