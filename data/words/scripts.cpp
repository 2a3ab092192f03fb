#include "data/words/scripts.h"

#include <algorithm>
#include <cmath>

#include "base/unicode.h"

namespace detr {
namespace {

// Arabic's own digits run from left to right too.
bool is_numeral(char32_t code) { return is_among(code, {{'0', '9'}, {0x660, 0x669}, {0x6F0, 0x6F9}}); }

Direction direction_of_letter(char32_t code) {
  if (is_numeral(code) || is_among(code, {{0x66A, 0x66C}})) return Direction::kNeutral;
  if (is_among(code, {{0x590, 0x8FF}, {0xFB1D, 0xFDFF}, {0xFE70, 0xFEFC}})) return Direction::kRightToLeft;
  const bool letter = is_among(code, {{'A', 'Z'}, {'a', 'z'}, {0xC0, 0xD6}, {0xD8, 0x1FFF}, {0x3040, 0xD7FF}});
  return letter ? Direction::kLeftToRight : Direction::kNeutral;
}

}  // namespace

Direction direction_of(std::string_view text) {
  for (const char32_t code : code_points(text)) {
    if (const Direction direction = direction_of_letter(code); direction != Direction::kNeutral) return direction;
  }
  return Direction::kNeutral;
}

std::string in_reading_order(std::string_view text) {
  std::u32string codes = code_points(text);
  if (std::ranges::find(codes, Direction::kRightToLeft, direction_of_letter) == codes.end()) return std::string(text);
  const auto runs_right = [](char32_t code) {
    return is_numeral(code) || direction_of_letter(code) == Direction::kLeftToRight;
  };
  std::ranges::reverse(codes);
  for (auto first = codes.begin(); (first = std::find_if(first, codes.end(), runs_right)) != codes.end();) {
    auto end = std::ranges::find(first, codes.end(), Direction::kRightToLeft, direction_of_letter);
    while (!runs_right(*(end - 1))) --end;
    std::reverse(first, end);
    first = end;
  }
  return utf8_of(codes);
}

bool needs_space_between(std::string_view before, std::string_view after) {
  const std::u32string first = code_points(before);
  const std::u32string second = code_points(after);
  return first.empty() || second.empty() || !is_of_unspaced_script(first.back()) ||
         !is_of_unspaced_script(second.front());
}

bool is_figure(std::string_view text) {
  return text.find_first_of("0123456789") != std::string_view::npos && direction_of(text) == Direction::kNeutral;
}

double usual_height(std::span<const Word> words) {
  if (words.empty()) return 0;
  std::vector<double> heights;
  for (const Word& word : words)
    heights.push_back(word.text.size() > 2 ? std::min(word.box.w, word.box.h) : word.box.h);
  std::ranges::nth_element(heights, heights.begin() + (std::ssize(heights) / 2));
  return heights[heights.size() / 2];
}

Turn turn_of(std::span<const Word> words) {
  constexpr size_t kFewestLetters = 3;  // fewer may be tall when upright
  constexpr double kTall = 1.3;
  int tall = 0;
  int others = 0;
  for (const Word& word : words) {
    if (word.box.h <= kTall * word.box.w) {
      others += word.box.w > word.box.h ? 1 : 0;
    } else if (code_points(word.text).size() >= kFewestLetters &&
               word.text.find_first_not_of("iIjl1tfr!|.,:;'()[]") != std::string::npos) {
      ++tall;
    }
  }
  if (tall <= 2 * others) return Turn::kUpright;
  // Words a space apart outvote those that only share a line, which a file may list in any order.
  std::pair<int, int> downwards;
  for (size_t i = 1; i < words.size(); ++i) {
    const Box& before = words[i - 1].box;
    const Box& after = words[i].box;
    if (std::abs(after.x - before.x) > before.w / 2) continue;
    const double gap = std::max(after.y - before.y - before.h, before.y - after.y - after.h);
    (gap < before.w ? downwards.first : downwards.second) += after.y > before.y ? 1 : -1;
  }
  return downwards > std::pair(0, 0) ? Turn::kReadsDown : Turn::kReadsUp;
}

Box upright(const Box& box, Turn turn, const Box& page) {
  const double x = box.x - page.x;
  const double y = box.y - page.y;
  if (turn == Turn::kReadsUp) return {page.h - y - box.h, x, box.h, box.w};
  return turn == Turn::kReadsDown ? Box{y, page.w - x - box.w, box.h, box.w} : Box{x, y, box.w, box.h};
}

}  // namespace detr
