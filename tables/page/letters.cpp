#include "tables/page/letters.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/unicode.h"
#include "data/words/scripts.h"

namespace detr {
namespace {

// In the heights of letters.
constexpr double kWidestGapInAWord = 0.22;
constexpr double kWidestGapInALeader = 1.5;

constexpr size_t kFewestDots = 4;  // three are an ellipsis
constexpr char32_t kUnknown = 0xFFFD;

bool is_dot(char32_t code) { return code == '.' || code == U'…' || code == U'·'; }

bool runs_left(const Letter& letter) { return direction_of(letter.code) == Direction::kRightToLeft; }

double gap_between(const cv::Rect2d& a, const cv::Rect2d& b) {
  return std::max({a.x - b.br().x, b.x - a.br().x, a.y - b.br().y, b.y - a.br().y});
}

// Text may run in any direction, but a word's next letter never lies off to one side.
bool follows(const Letter& before, const Letter& next, double widest_gap) {
  const double size = std::max({before.box.width, before.box.height, next.box.height});
  const cv::Point2d step = (next.box.tl() + next.box.br() - before.box.tl() - before.box.br()) / 2;
  const bool upright = before.box.height > before.box.width;
  if (upright && std::abs(step.y) > 0.7 * size) return false;
  // Where the direction changes, a space may have been moved.
  return gap_between(before.box, next.box) < widest_gap * size * (runs_left(before) != runs_left(next) ? 0.5 : 1);
}

void append_code(std::u32string& text, char32_t code) {
  constexpr auto kLigatures = std::to_array<std::u32string_view>({U"ff", U"fi", U"fl", U"ffi", U"ffl", U"st", U"st"});
  const bool second_half = code >= 0xDC00 && code <= 0xDFFF;
  if (code >= 0xFB00 && code < 0xFB00 + kLigatures.size()) {
    text += kLigatures.at(code - 0xFB00);
  } else if (second_half && !text.empty() && text.back() >= 0xD800 && text.back() < 0xDC00) {
    text.back() = 0x10000 + ((text.back() - 0xD800) << 10U) + (code - 0xDC00);
  } else if (std::u32string_view(U"\uF0A7\uF0A8\uF0B7\uF0D8\uF06E").find(code) != std::u32string_view::npos) {
    text += U'•';  // as word processors take it from Symbol and Wingdings
  } else {
    text += code < ' ' || code > 0x10FFFF || second_half ? kUnknown : code;
  }
}

// PDFs disagree on whether a mirrored bracket is named by its look or by its meaning, so its place decides.
std::string as_it_is_read(const std::string& left_to_right) {
  std::string text = in_reading_order(left_to_right);
  if (direction_of(text) != Direction::kRightToLeft) return text;
  if (text.front() == ')') text.front() = '(';
  if (const size_t last = text.find_last_not_of(".,:;"); text[last] == '(') text[last] = ')';
  return text;
}

// Hebrew and Arabic are stored in either order, and PDFium turns some of their runs round. Only their places are sure.
std::vector<Letter> in_order_of_place(std::span<const Letter> stored) {
  std::vector<Letter> letters(stored.begin(), stored.end());
  for (auto first = letters.begin(); first != letters.end();) {
    const auto end = std::find_if(first + 1, letters.end(), [&](const Letter& letter) {
      return !is_white_space(letter.code) && std::abs(letter.box.y - first->box.y) > 0.5 * first->box.height;
    });
    if (std::any_of(first, end, runs_left)) {
      // A space that PDFium has added lies nowhere, and the gap shows anyway.
      std::ranges::stable_sort(first, end, {}, [](const Letter& letter) {
        return letter.box.empty() && is_white_space(letter.code) ? HUGE_VAL : letter.box.x + (letter.box.width / 2);
      });
    }
    first = end;
  }
  return letters;
}

Word word_of(std::span<const Letter> letters) {
  std::u32string codes;
  cv::Rect2d box;
  cv::Rect2d ink;
  for (const Letter& letter : letters) {
    append_code(codes, letter.code);
    box |= letter.box;
    ink |= letter.ink;
  }
  std::ranges::replace_if(codes, [](char32_t code) { return code >= 0xD800 && code < 0xDC00; }, kUnknown);
  const std::string text = as_it_is_read(utf8_of(codes));
  // Some fonts claim a height that reaches into other lines.
  const double room =
      has_letter_or_digit(text) ? (0.5 * std::min(ink.width, ink.height)) + (0.1 * ink.height) : 0.35 * box.height;
  if (!ink.empty()) box &= cv::Rect2d(ink.x - room, ink.y - room, ink.width + (2 * room), ink.height + (2 * room));
  if (box.empty()) box = ink;
  const auto doubted =
      std::ranges::find_if(letters, [](const Letter& letter) { return letter.confidence.has_value(); });
  return {
      {box.x, box.y, box.width, box.height}, text, {}, doubted != letters.end() ? doubted->confidence : std::nullopt};
}

// The end of the leader that begins at `first`, or else `first`.
size_t end_of_leader(std::span<const Letter> letters, size_t first) {
  size_t last = first;
  size_t dots = 0;
  for (size_t i = first; i < letters.size(); ++i) {
    if (is_white_space(letters[i].code)) continue;
    if (!is_dot(letters[i].code) || (i > first && !follows(letters[last], letters[i], kWidestGapInALeader))) break;
    dots += letters[i].code == U'…' ? 3 : 1;
    last = i;
  }
  return dots >= kFewestDots ? last + 1 : first;
}

}  // namespace

bool Letter::is_blank() const { return object < 0 || (!unmapped && is_white_space(code)); }

std::vector<Word> words_of_letters(std::span<const Letter> stored) {
  const std::vector<Letter> ordered = in_order_of_place(stored);
  const std::span letters = ordered;
  std::vector<Word> words;
  size_t last = 0;  // the last letter of the last word
  for (size_t first = 0, end = 0; first < letters.size(); first = end) {
    end = first + 1;
    if (is_white_space(letters[first].code)) continue;
    if (const size_t leader = end_of_leader(letters, first); leader > first) {
      Word dots = word_of(letters.subspan(first, (end = leader) - first));
      const bool trails = !words.empty() && follows(letters[last], letters[first], 2 * kWidestGapInALeader);
      (trails ? words.back() : words.emplace_back(dots.box)).text += (trails ? " " : "") + dots.text;
      continue;
    }
    while (end < letters.size() && !is_white_space(letters[end].code) &&
           follows(letters[end - 1], letters[end], kWidestGapInAWord) && end_of_leader(letters, end) == end) {
      ++end;
    }
    words.push_back(word_of(letters.subspan(first, end - first)));
    last = end - 1;
  }
  return words;
}

bool are_readable(std::span<const Word> words) {
  constexpr size_t kFewestWords = 3;
  size_t all = 0;
  size_t unknown = 0;
  for (const Word& word : words) {
    const std::u32string codes = code_points(word.text);
    all += codes.size();
    unknown += std::ranges::count_if(codes, is_unnamed);
  }
  return words.size() >= kFewestWords && 4 * unknown < all;
}

}  // namespace detr
