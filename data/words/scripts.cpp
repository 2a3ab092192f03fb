#include "data/words/scripts.h"

#include <unicode/ubidi.h>

#include <algorithm>
#include <cmath>

#include "base/unicode.h"

namespace detr {
namespace {

// One unit of UTF-16 that runs that way.
char16_t stand_in(Direction direction) { return std::u16string_view(u"!a\u05D0").at(static_cast<size_t>(direction)); }

// Unicode's bidirectional algorithm, backwards: from the order that is seen to that which is read.
std::vector<int32_t> order_of_reading(const std::u16string& left_to_right, Direction direction) {
  const icu::LocalUBiDiPointer bidi(ubidi_open());
  std::vector<int32_t> order(left_to_right.size());
  UErrorCode status = U_ZERO_ERROR;
  ubidi_setReorderingMode(bidi.getAlias(), UBIDI_REORDER_INVERSE_LIKE_DIRECT);
  ubidi_setPara(bidi.getAlias(), left_to_right.data(), static_cast<int32_t>(order.size()),
                direction == Direction::kRightToLeft ? UBIDI_RTL : UBIDI_LTR, nullptr, &status);
  if (!order.empty()) ubidi_getVisualMap(bidi.getAlias(), order.data(), &status);
  if (status > U_ZERO_ERROR) throw std::bad_alloc();
  return order;
}

}  // namespace

std::vector<int32_t> reading_order(std::span<const Word> line, Direction direction) {
  std::u16string units;
  for (const Word& word : line) units += stand_in(direction_of(word.text));
  return order_of_reading(units, direction);
}

std::string in_reading_order(std::string_view text) {
  const std::u32string codes = code_points(text);
  if (std::ranges::none_of(codes, [](char32_t code) { return direction_of(code) == Direction::kRightToLeft; }))
    return std::string(text);
  std::u16string units;
  for (const char32_t code : codes) units += code > 0xFFFF ? stand_in(direction_of(code)) : static_cast<char16_t>(code);
  std::u32string read;
  for (const int32_t place : order_of_reading(units, Direction::kRightToLeft)) read += codes[place];
  return utf8_of(read);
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
  if (turn == Turn::kUpsideDown) return {page.w - x - box.w, page.h - y - box.h, box.w, box.h};
  if (turn == Turn::kReadsUp) return {page.h - y - box.h, x, box.h, box.w};
  return turn == Turn::kReadsDown ? Box{y, page.w - x - box.w, box.h, box.w} : Box{x, y, box.w, box.h};
}

}  // namespace detr
