#include "tables/page/language.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/unicode.h"
#include "data/words/scripts.h"
#include "tables/page/tesseract.h"

namespace detr {
namespace {

struct Language {
  std::string_view name;
  std::u32string_view letters;   // that English lacks
  char32_t first = 0, last = 0;  // and a script's range of them
};

constexpr char32_t kLastHan = 0x9FFF;

// Where two have the same letters, the first wins.
constexpr auto kLanguages = std::to_array<Language>({
    {"deu", U"äöüßÄÖÜ"},
    {"fra", U"àâçéèêëîïôùûœÉÈÀ"},
    {"spa", U"áéíñóúü¿¡ÁÍÑÓÚ"},
    {"por", U"áâãàçéêíóôõúÁÃÇ"},
    {"swe", U"åäöÅÄÖ"},
    {"dan", U"åæøÅÆØ"},
    {"pol", U"ąćęłńóśźżŁŚŻ"},
    {"ces", U"áčďéěíňřšťúůýžČŘŠŽ"},
    {"tur", U"çğıöşüÇİÖŞÜ"},
    {"rus", U"", 0x400, 0x451},
    {"ukr", U"ієїґІЄЇ", 0x410, 0x44F},
    {"ell", U"", 0x370, 0x3FF},
    {"ara", U"", 0x600, 0x6FF},
    {"heb", U"", 0x590, 0x5FF},
    {"hin", U"", 0x900, 0x97F},
    {"tha", U"", 0xE00, 0xE7F},
    {"chi_sim", U"", 0x4E00, kLastHan},
    {"jpn", U"", 0x3040, kLastHan},
    {"kor", U"", 0xAC00, 0xD7A3},
});

constexpr double kSureWord = 0.85;
constexpr size_t kMostLinesTried = 8;

// The lines of words, not figures, that were read least surely. None if few were doubtful.
std::vector<size_t> doubtful_lines(std::span<const std::vector<Word>> read) {
  std::vector<size_t> lines;
  size_t wordy = 0;
  for (size_t i = 0; i < read.size(); ++i) {
    const auto is_word = [](const Word& word) { return direction_of(word.text) != Direction::kNeutral; };
    if (least_confidence(read[i]) > 0 && std::ranges::none_of(read[i], is_word)) continue;
    ++wordy;
    if (least_confidence(read[i]) < kSureWord) lines.push_back(i);
  }
  if (lines.size() < 2 || 8 * lines.size() < wordy) return {};
  std::ranges::stable_sort(lines, {}, [&](size_t i) { return least_confidence(read[i]); });
  lines.resize(std::min(lines.size(), kMostLinesTried));
  return lines;
}

std::vector<std::string_view> languages_to_try(bool knows_latin) {
  const std::vector<std::string> installed = installed_languages();
  std::vector<std::string_view> tried;
  for (const Language& language : kLanguages) {
    const bool is_read = knows_latin && (language.first == 0 || language.last == kLastHan);
    if (!is_read && std::ranges::count(installed, language.name) > 0) tried.push_back(language.name);
  }
  return tried;
}

}  // namespace

std::string better_language(std::span<const cv::Mat> lines, std::span<const std::vector<Word>> first_read,
                            bool knows_latin) try {
  const std::vector<size_t> doubtful = doubtful_lines(first_read);
  if (doubtful.empty()) return "";
  const std::vector<std::string_view> tried = languages_to_try(knows_latin);
  if (tried.empty()) return "";
  std::vector<cv::Mat> sample(doubtful.size());
  std::ranges::transform(doubtful, sample.begin(), [&](size_t i) { return lines[i]; });
  // Without English beside them, its words would be spelled in their letters.
  const std::string languages = fmt::format("{}{}", knows_latin ? "eng+" : "", fmt::join(tried, "+"));
  const std::vector<std::vector<Word>> read = recognise_lines(sample, languages, LineMode::kLine);
  std::u32string letters;
  for (const Word& word : read | std::views::join) {
    if (word.confidence >= kSureWord && word.text.size() >= 4) letters += code_points(word.text);
  }
  const auto votes = [&](const Language& language) {
    const auto count = std::ranges::count_if(letters, [&](char32_t code) {
      return language.letters.find(code) != std::u32string_view::npos ||
             (code >= language.first && code <= language.last);
    });
    // Some English words can be spelled in another script.
    const int fewest = knows_latin ? 8 : 4;
    const bool enough = language.first == 0 ? count >= 2 : count >= fewest && 3 * count >= std::ssize(letters);
    return enough && std::ranges::count(tried, language.name) > 0 ? count : 0;
  };
  const Language& best = *std::ranges::max_element(kLanguages, {}, votes);
  return votes(best) == 0 ? "" : fmt::format("{}{}", best.name, best.first == 0 ? "" : "+eng");
} catch (const Error&) {
  if (!knows_latin) throw;
  return "";  // Tesseract need not be installed
}

}  // namespace detr
