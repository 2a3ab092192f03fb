#include "tables/text/cell_text.h"

#include "base/text.h"
#include "base/unicode.h"
#include "data/words/scripts.h"

namespace detr {
namespace {

// In a line that is read from the right, a run of Latin words is still read from the left; and the other way round.
void order_line(std::span<Word> line, Direction direction) {
  std::ranges::stable_sort(line, {}, [](const Word& word) { return word.box.x; });
  std::vector<Word> read;
  for (const int32_t place : reading_order(line, direction)) read.push_back(std::move(line[place]));
  std::ranges::move(read, line.begin());
}

// Top to bottom in lines, as they would lie upright. OCR's own order may cut through a cell.
void sort_by_place(std::vector<Word>& words) {
  const Turn turn = turn_of(words);
  int from_the_right = 0;
  bool has_right = false;
  for (Word& word : words) {
    word.box = upright(word.box, turn, {});
    const Direction direction = direction_of(word.text);
    if (direction != Direction::kNeutral) from_the_right += direction == Direction::kRightToLeft ? 1 : -1;
    has_right |= direction == Direction::kRightToLeft;
  }
  std::ranges::stable_sort(words, {}, [](const Word& word) { return along(kDown, word.box).centre(); });
  for (auto first = words.begin(); first != words.end();) {
    Interval line = along(kDown, first->box);
    auto end = first + 1;
    for (; end != words.end(); ++end) {
      const Interval next = along(kDown, end->box);
      if (std::max(next.share_in(line), line.share_in(next)) < 0.5) break;
      if (next.length() > line.length()) line = next;
    }
    order_line({first, end}, has_right && from_the_right >= 0 ? Direction::kRightToLeft : Direction::kLeftToRight);
    first = end;
  }
}

// Whether a hyphen at a line's end is the word's own, as in "long-term", and not the typesetter's.
bool is_compound(std::string_view head, std::string_view tail, std::span<const Word> known) {
  constexpr auto kHeads = std::to_array<std::string_view>(
      {"non",  "self", "co",  "pre",  "post", "anti", "cross", "well",  "long",  "short",  "full", "part",
       "high", "low",  "mid", "year", "one",  "two",  "three", "third", "first", "follow", "e"});
  constexpr auto kTails = std::to_array<std::string_view>(
      {"based", "related", "specific", "free", "time", "term", "year", "old", "up", "wide", "income", "owned"});
  const auto bare = [](std::string_view text) {
    constexpr std::string_view kMarks = "()[]\"',.;:*";
    text.remove_prefix(std::min(text.find_first_not_of(kMarks), text.size()));
    return case_folded(text.substr(0, text.find_last_not_of(kMarks) + 1));
  };
  const auto is_known = [&](const std::string& text) {
    return std::ranges::any_of(
        known, [&](const Word& word) { return word.text.size() >= text.size() && bare(word.text) == text; });
  };
  const std::string first = bare(head);
  const std::string second = bare(tail);
  if (is_known(first + second)) return false;
  const bool in_mid_word = direction_of(code_points(head).back()) != Direction::kNeutral && !tail.empty() &&
                           is_small_letter(code_points(tail)[0]);
  return !in_mid_word || (first + second).find('-') != std::string::npos || std::ranges::count(kHeads, first) > 0 ||
         std::ranges::count(kTails, second) > 0 || is_known(first + '-' + second) ||
         (first.size() > 3 && is_known(first));
}

}  // namespace

std::string text_of(std::vector<Word> words, std::span<const Word> known) {
  constexpr std::string_view kSoftHyphen = "\u00AD";
  if (std::ranges::all_of(words, [](const Word& word) { return word.order.has_value(); })) {
    std::ranges::stable_sort(words, {}, &Word::order);
  } else if (words.size() > 1) {
    sort_by_place(words);
  }
  std::string text;
  for (size_t i = 0; i < words.size(); text += words[i++].text) {
    if (i == 0) continue;
    const std::string_view before = words[i - 1].text;
    const bool wraps = !known.empty() && before.size() > 1 && words[i].box.y > along(kDown, words[i - 1].box).centre();
    if (wraps && before.ends_with(kSoftHyphen)) {
      text.resize(text.size() - kSoftHyphen.size());
    } else if (wraps && before.ends_with('-') && has_letter_or_digit(before) && words[i].text != "and" &&
               words[i].text != "or") {
      if (!is_compound(before.substr(0, before.size() - 1), words[i].text, known)) text.pop_back();
    } else if (needs_space_between(before, words[i].text)) {
      text += ' ';
    }
  }
  return single_spaced(text);
}

std::optional<double> least_confidence(std::span<const Word> words) {
  if (words.empty()) return {};
  return std::ranges::min_element(words, {}, [](const Word& word) { return word.confidence.value_or(2); })->confidence;
}

}  // namespace detr
