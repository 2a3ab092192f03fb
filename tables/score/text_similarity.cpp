#include "tables/score/text_similarity.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

namespace detr {
namespace {

// From this length on, a character that makes over a hundredth of the text cannot start a block ("autojunk").
constexpr size_t kLongText = 200;

// The block that ends at a place of the second text, and the step that found it.
struct Run {
  int64_t step;
  int size;
};

// Most cells are this short. Then "first[i] equals second[j]" is bit 8i + j of one number.
constexpr size_t kShortText = 8;
constexpr uint64_t kEachRow = 0x0101010101010101;

// The characters in the longest block, and so on before and after it. The lowest bit is the earliest block.
int count_matched(uint64_t equal) {
  if (equal == 0) return 0;
  unsigned size = 0;
  uint64_t starts = 0;
  for (uint64_t longer = equal; longer != 0; longer &= (longer >> 9U) & (0x7F * kEachRow), ++size) starts = longer;
  const unsigned i = std::countr_zero(starts) / 8U;
  const unsigned j = std::countr_zero(starts) % 8U;
  const uint64_t before = equal & ((uint64_t{1} << (8 * i)) - 1) & (((1U << j) - 1) * kEachRow);
  const uint64_t after = (equal >> (8 * (i + size - 1)) >> 8U) & (((0xFFU << (j + size)) & 0xFFU) * kEachRow);
  return static_cast<int>(size) + count_matched(before) + count_matched(after);
}

}  // namespace

IndexedText::IndexedText(std::u32string text) : text_(std::move(text)), previous_(text_.size()) {
  std::map<char32_t, size_t> counts;
  if (text_.size() >= kLongText) {
    for (const char32_t code : text_) ++counts[code];
  }
  last_.fill(-1);
  for (int j = 0; j < std::ssize(text_); ++j) {
    buckets_used_ |= uint64_t{1} << (text_[j] % kBuckets);
    if (text_.size() <= kShortText && text_[j] < places_.size()) places_[text_[j]] |= 1U << static_cast<unsigned>(j);
    if (!counts.empty() && counts[text_[j]] > (text_.size() / 100) + 1) continue;
    previous_[j] = std::exchange(last_[text_[j] % kBuckets], j);
  }
}

// Of equal ones, the earliest in the first text, and then in the second.
IndexedText::Block IndexedText::longest_block(std::u32string_view first, const Window& window) const {
  static thread_local std::vector<Run> kept_runs;
  static thread_local int64_t steps_taken = 0;
  if (kept_runs.size() <= text_.size()) kept_runs.resize(text_.size() + 1);
  Run* runs = kept_runs.data();
  int64_t step = steps_taken + 1;  // no run of an earlier call is continued
  Block best{window.first_from, window.second_from, 0};
  for (int i = window.first_from; i < window.first_to; ++i) {
    ++step;
    for (int j = last_[first[i] % kBuckets]; j >= window.second_from; j = previous_[j]) {
      if (j >= window.second_to || text_[j] != first[i]) continue;
      const int size = runs[j].step == step - 1 ? runs[j].size + 1 : 1;
      runs[j + 1] = {step, size};
      const Block block{i + 1 - size, j + 1 - size, size};
      if (size > best.size || (size == best.size && block.in_first == best.in_first)) best = block;
    }
  }
  steps_taken = step;
  // Common characters may still lengthen a block.
  while (best.in_first > window.first_from && best.in_second > window.second_from &&
         first[best.in_first - 1] == text_[best.in_second - 1]) {
    best = {best.in_first - 1, best.in_second - 1, best.size + 1};
  }
  while (best.in_first + best.size < window.first_to && best.in_second + best.size < window.second_to &&
         first[best.in_first + best.size] == text_[best.in_second + best.size]) {
    ++best.size;
  }
  return best;
}

double IndexedText::similarity_to(std::u32string_view first) const {
  if (first.empty() && text_.empty()) return 1;
  const auto ratio = [&](int matched) { return 2.0 * matched / static_cast<double>(first.size() + text_.size()); };
  if (std::max(first.size(), text_.size()) <= kShortText) {
    uint64_t equal = 0;
    size_t i = 0;
    for (; i < first.size() && first[i] < places_.size(); ++i) equal |= uint64_t{places_[first[i]]} << (8 * i);
    if (i == first.size()) return ratio(count_matched(equal));
  }
  if (std::ranges::none_of(first, [&](char32_t code) { return ((buckets_used_ >> (code % kBuckets)) & 1U) != 0; }))
    return 0;
  static thread_local std::vector<Window> kept_windows;
  std::vector<Window>& windows = kept_windows;
  windows.push_back({0, static_cast<int>(first.size()), 0, static_cast<int>(text_.size())});
  int matched = 0;
  while (!windows.empty()) {
    const Window window = windows.back();
    windows.pop_back();
    const auto [i, j, size] = longest_block(first, window);
    if (size == 0) continue;
    matched += size;
    if (i > window.first_from && j > window.second_from)
      windows.push_back({window.first_from, i, window.second_from, j});
    if (i + size < window.first_to && j + size < window.second_to)
      windows.push_back({i + size, window.first_to, j + size, window.second_to});
  }
  return ratio(matched);
}

}  // namespace detr
