#include "data/batching/mirroring.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "base/unicode.h"

namespace detr {
namespace {

struct SideWords {
  char side;
  std::string_view whole;     // these count only as words
  std::string_view anywhere;  // and these also within one, as in "turnleft"
  std::string_view codes;     // "fl" is "front left"
};

constexpr std::array<SideWords, 2> kSideWords = {{
    {'L',
     "l lh lhs lt nearside portside west ccw anticlockwise counterclockwise links linke linker linkes linken gauche "
     "izquierda izquierdo esquerda esquerdo sinistra sinistro sx lewy lewa lewe",
     "left 左 왼 левы лева лево Левы Лева Лево", "fl lf rl lr"},
    {'R',
     "r rh rhs rt offside starboard east cw clockwise rechts rechte rechter rechtes rechten droit droite derecha "
     "derecho "
     "direita direito destra destro dx prawy prawa prawe",
     "right 右 오른 правы права право Правы Права Право", "fr rf rr"},
}};
constexpr std::string_view kWordsWithoutSide = "bright fright wright copyright upright cleft leftover";

constexpr std::string_view kWordsForCharacter =
    "digit number num no letter char character alphabet upper lower uppercase lowercase capital small";
constexpr std::string_view kDigitNames = "zero one two three four five six seven eight nine";

bool is_listed(std::string_view list, std::string_view word) { return std::ranges::count(split(list, " "), word) > 0; }

// The length of the listed word that the text starts with, or 0.
size_t listed_start(std::string_view list, std::string_view text) {
  for (const std::string_view word : split(list, " ")) {
    if (text.starts_with(word)) return word.size();
  }
  return 0;
}

// In lower case. "frontLeft_LEye2" has front, left, l, eye and 2.
std::vector<std::string> words_of_class(const std::string& name) {
  std::string spaced;
  const auto at = [&](size_t i) { return static_cast<unsigned char>(i < name.size() ? name[i] : ' '); };
  for (size_t i = 0; i < name.size(); ++i) {
    spaced += at(i) >= 0x80 || std::isalnum(at(i)) != 0 ? name[i] : ' ';
    const bool capital = std::isupper(at(i + 1)) != 0 && (std::islower(at(i)) != 0 || std::islower(at(i + 2)) != 0);
    if (capital || (std::isdigit(at(i)) != 0) != (std::isdigit(at(i + 1)) != 0)) spaced += ' ';
  }
  spaced = lower_case(spaced);
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, " ")) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

struct SidedName {
  std::string sides;  // an L or an R for each
  std::string rest;   // its other letters, sorted, so that neither spacing nor the order of words counts

  auto operator<=>(const SidedName&) const = default;

  // Takes something off the front of the word.
  void take(std::string_view& word, bool is_whole) {
    size_t plain = listed_start(kWordsWithoutSide, word);
    for (const auto& [side, whole, anywhere, codes] : kSideWords) {
      const bool is_code = is_whole && is_listed(codes, word);
      const size_t length =
          is_code || (is_whole && is_listed(whole, word)) ? word.size() : listed_start(anywhere, word);
      if (length == 0 || plain > 0) continue;
      sides += side;
      if (is_code) rest += word.find('f') != std::string_view::npos ? "front" : "rear";
      word.remove_prefix(length);
      return;
    }
    plain = std::max<size_t>(plain, 1);
    rest += word.substr(0, plain);
    word.remove_prefix(plain);
  }
};

SidedName sided_name(const Category& category) {
  SidedName name;
  for (const std::string& word : words_of_class(category.name)) {
    for (std::string_view left = word; !left.empty();) name.take(left, left.size() == word.size());
  }
  std::ranges::sort(name.rest);
  return name;
}

// As "7", "seven", "letter_b", "Ж" or the card "10H". One Chinese character is a word.
bool names_characters(const Category& category) {
  std::vector<std::string> words = words_of_class(category.name);
  std::erase_if(words, [](const std::string& word) { return is_listed(kWordsForCharacter, word); });
  const auto is_character = [](const std::string& word) {
    const std::u32string codes = code_points(word);
    const char32_t code = codes.size() == 1 ? codes[0] : U'字';
    return parse_number(word).has_value() || is_listed(kDigitNames, word) || code < 0x2000 ||
           (code >= 0x3040 && code < 0x3190) || (code >= 0xFF00 && code < 0xFFF0);
  };
  return !words.empty() && std::ranges::all_of(words, is_character);
}

}  // namespace

std::map<int, int> mirrored_classes(const std::vector<Category>& classes) {
  std::map<SidedName, std::vector<int>> named;
  for (int i = 0; i < std::ssize(classes); ++i) named[sided_name(classes[i])].push_back(i);
  std::map<int, int> partners;
  for (const auto& [name, own] : named) {
    SidedName mirrored = name;
    for (char& side : mirrored.sides) side = side == 'L' ? 'R' : 'L';
    const auto other = named.find(mirrored);
    if (!name.sides.empty() && other != named.end() && own.size() == 1 && other->second.size() == 1)
      partners[own[0]] = other->second[0];
  }
  return partners;
}

std::string why_not_to_mirror(const std::vector<Category>& classes) {
  std::vector<Category> characters;
  std::ranges::copy_if(classes, std::back_inserter(characters), names_characters);
  // A lone "0" is a class that was given no name.
  if (characters.size() > 1) {
    return fmt::format(R"(classes such as "{}" and "{}" are letters or digits)", characters[0].name,
                       characters[1].name);
  }
  const std::map<int, int> partners = mirrored_classes(classes);
  for (int i = 0; i < std::ssize(classes); ++i) {
    if (partners.contains(i) || sided_name(classes[i]).sides.empty()) continue;
    return fmt::format(R"(the class "{}" has a side, and no single class is its mirror image)", classes[i].name);
  }
  return "";
}

}  // namespace detr
