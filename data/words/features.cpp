#include "data/words/features.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace detr {
namespace {

constexpr size_t kLongestWord = 24;  // bytes; the rest says little more

// "McKinsey-2" has the shape "AaAa-0".
std::string shape_of(std::string_view text) {
  std::string shape;
  for (char letter : text) {
    if (letter >= '0' && letter <= '9') letter = '0';
    if (letter >= 'a' && letter <= 'z') letter = 'a';
    if (letter >= 'A' && letter <= 'Z') letter = 'A';
    if (!shape.ends_with(letter)) shape += letter;
  }
  return shape;
}

// Sorted, and each once.
std::vector<int64_t> columns_of(std::string_view whole, int features) {
  const std::string_view text = whole.substr(0, kLongestWord);
  // Which digits a number has does not matter to a table's structure.
  std::string marked = " " + lower_case(text) + " ";
  std::ranges::replace_if(marked, [](char letter) { return letter >= '1' && letter <= '9'; }, '0');

  std::vector<int64_t> columns;
  const auto add = [&](const std::string& feature) {
    const uint64_t hash = fnv1a(feature);
    columns.push_back(static_cast<int64_t>((hash ^ (hash >> 32U)) % features));
  };
  add("shape " + shape_of(text));
  add("first " + shape_of(text.substr(0, 1)));
  add("last " + shape_of(whole.substr(whole.empty() ? 0 : whole.size() - 1)));
  for (size_t i = 0; i + 3 <= marked.size(); ++i) add(marked.substr(i, 3));
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

std::vector<const Word*> visible_words(const PageWords& page) {
  const Box& frame = page.frame;
  std::vector<const Word*> visible;
  for (const Word& word : page.words) {
    const Box& box = word.box;
    if (box.x < frame.x + frame.w && box.x + box.w > frame.x && box.y < frame.y + frame.h && box.y + box.h > frame.y) {
      visible.push_back(&word);
    }
  }
  if (visible.size() <= kMostWords) return visible;
  for (size_t i = 0; i < kMostWords; ++i) visible[i] = visible[i * visible.size() / kMostWords];
  visible.resize(kMostWords);
  return visible;
}

}  // namespace

WordBatch encode_words(std::span<const PageWords> pages, int features) {
  WordBatch batch;
  std::vector<std::vector<const Word*>> visible;
  for (const PageWords& page : pages) {
    batch.max_words = std::max(batch.max_words, std::ssize(visible.emplace_back(visible_words(page))));
  }
  for (size_t i = 0; i < pages.size(); ++i) {
    const Box& frame = pages[i].frame;
    for (const Word* word : visible[i]) {
      const double x = word->box.x - frame.x;
      const double y = word->box.y - frame.y;
      for (const double corner : {x / frame.w, y / frame.h, (x + word->box.w) / frame.w, (y + word->box.h) / frame.h}) {
        batch.corners.push_back(static_cast<float>(std::clamp(corner, 0.0, 1.0)));
      }
      const std::vector<int64_t> columns = columns_of(word->text, features);
      batch.columns.insert(batch.columns.end(), columns.begin(), columns.end());
      batch.values.resize(batch.columns.size(), 1 / std::sqrt(static_cast<float>(columns.size())));
      batch.rows.resize(batch.columns.size(), (std::ssize(batch.corners) / 4) - 1);
    }
    batch.corners.resize((i + 1) * batch.max_words * 4);
  }
  return batch;
}

}  // namespace detr
