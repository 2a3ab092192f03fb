#include "tables/page/raised.h"

#include <map>

#include "base/unicode.h"
#include "data/characters.h"
#include "tables/page/letter_index.h"

namespace detr {
namespace {

// In the size of the larger text.
constexpr double kLargestRaised = 0.88;
constexpr double kWidestGapToBase = 0.3;

struct Alphabet {
  std::u32string_view plain, shifted;
  char32_t sign;
};

constexpr Alphabet kRaised = {U"0123456789+-−–=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW",
                              U"⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂ", '^'};
constexpr Alphabet kLowered = {U"0123456789+-−–=()aehijklmnoprstuvx", U"₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", '_'};

double end_of(const Letter& letter, const Letter& frame) {
  return std::max(frame.ahead(letter.box.tl()), frame.ahead(letter.box.br()));
}

// The end of the letters of one size that follow each other on one baseline.
size_t end_of_run(std::span<const Letter> letters, size_t first) {
  const Letter& start = letters[first];
  size_t end = first + 1;
  while (end < letters.size() && !letters[end].is_blank() &&
         std::abs(letters[end].size - start.size) < 0.05 * start.size &&
         std::abs(start.above(letters[end].origin)) < 0.05 * start.size &&
         std::abs(start.ahead(letters[end].origin) - end_of(letters[end - 1], start)) < 0.5 * start.size) {
    ++end;
  }
  return end;
}

struct Base {
  int letter = -1;
  bool comes_first = false;
};

// The larger letter that the run follows on another baseline, or else that follows it.
Base base_of(std::span<const Letter> run, std::span<const Letter> letters, const LetterIndex& index) {
  const Letter& start = run.front();
  const cv::Rect2d hull = start.box | run.back().box;
  Base best;
  index.each_near(hull - cv::Point2d(start.size, start.size) + cv::Size2d(2 * start.size, 2 * start.size), [&](int i) {
    const Letter& other = letters[i];
    if (start.size > kLargestRaised * other.size || start.size < 0.4 * other.size ||
        other.direction.dot(start.direction) < 0.99)
      return;
    const double rise = other.above(start.origin) / other.size;
    const bool raised = rise > 0.15 && rise < 0.65;
    if (!raised && (rise > -0.07 || rise < -0.4)) return;
    const auto touches = [&](double gap) { return std::abs(gap) < kWidestGapToBase * other.size; };
    if (other.ahead(start.origin) > 0 && touches(other.ahead(start.origin) - end_of(other, other))) {
      if (!best.comes_first || other.ahead(letters[best.letter].origin) < 0) best = {i, true};
    } else if (raised && best.letter < 0 && touches(end_of(run.back(), other))) {
      best = {i, false};
    }
  });
  return best;
}

// Empty if it is clear as it is, as an asterisk, the ending of 1st and the SS of VSS are.
std::u32string marked(const std::u32string& text, const Alphabet& alphabet, char32_t base) {
  if (!has_letter_or_digit(utf8_of(text)) && text.find_first_of(U"+-−–") == std::u32string::npos) return {};
  if (text == U"st" || text == U"nd" || text == U"rd" || text == U"th") return {};
  std::u32string shifted = text;
  for (char32_t& code : shifted) {
    if (const size_t place = alphabet.plain.find(code); place != std::u32string_view::npos) {
      code = alphabet.shifted[place];
    } else if (has_letter_or_digit(utf8_of({&code, 1})) && alphabet.shifted.find(code) == std::u32string_view::npos) {
      if ((text + base).find_first_of(U"0123456789") == std::u32string::npos) return {};
      return alphabet.sign + (text.size() > 1 ? U'(' + text + U')' : text);
    }
  }
  return shifted;
}

using Beside = std::map<std::pair<size_t, bool>, std::vector<Letter>>;  // by their base, and whether they follow it

std::vector<Letter> rearranged(std::span<const Letter> letters, const std::vector<bool>& moved, const Beside& beside) {
  std::vector<Letter> ordered;
  for (size_t i = 0; i < letters.size(); ++i) {
    if (const auto before = beside.find({i, false}); before != beside.end())
      std::ranges::copy(before->second, std::back_inserter(ordered));
    // PDFium takes a change of baseline for a gap.
    const auto was_moved = [&](size_t near) { return near < moved.size() && moved[near]; };
    if (!moved[i] && (letters[i].object >= 0 || (!was_moved(i - 1) && !was_moved(i + 1))))
      ordered.push_back(letters[i]);
    if (const auto after = beside.find({i, true}); after != beside.end())
      std::ranges::copy(after->second, std::back_inserter(ordered));
  }
  return ordered;
}

}  // namespace

std::vector<Letter> with_raised_text_marked(std::vector<Letter> letters) {
  const LetterIndex index(letters);
  Beside beside;
  std::vector<bool> moved(letters.size());
  for (size_t first = 0, end = 0; first < letters.size(); first = end) {
    end = first + 1;
    if (letters[first].is_blank() || letters[first].size == 0) continue;
    end = end_of_run(letters, first);
    const std::span run = std::span(letters).subspan(first, end - first);
    const auto [base, follows] = base_of(run, letters, index);
    if (base < 0) continue;
    std::u32string text;
    Letter whole = run.front();
    for (const Letter& letter : run) {
      text += letter.code;
      whole.box |= letter.box;
      whole.ink |= letter.ink;
    }
    text = marked(text, letters[base].above(whole.origin) > 0 ? kRaised : kLowered, letters[base].code);
    if (text.empty()) continue;
    for (const char32_t code : text) beside[{base, follows}].emplace_back(whole).code = code;
    std::fill_n(moved.begin() + static_cast<int64_t>(first), run.size(), true);
  }
  if (beside.empty()) return letters;
  return rearranged(letters, moved, beside);
}

}  // namespace detr
