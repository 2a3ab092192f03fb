#include "tables/align/locate.h"

#include <map>
#include <numeric>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "data/words/scripts.h"
#include "tables/geometry.h"
#include "tables/table.h"

namespace detr {
namespace {

// In heights of a word.
constexpr double kWidestLeading = 1.5;
constexpr double kFarthestIndent = 12;
constexpr double kMostIntrusion = 0.5;

constexpr int kMostTriesAPlace = 200;

// Words that spell a cell's text.
struct Place {
  std::vector<int> words;
  Box box;
};

class PlaceFinder {
 public:
  PlaceFinder(const std::vector<Word>& words, Spelling spelling) : words_(words), height_(usual_height(words)) {
    for (int i = 0; i < std::ssize(words); ++i) {
      keys_.push_back(key_of(words[i].text, spelling));
      if (keys_[i].empty()) continue;
      by_key_[keys_[i]].push_back(i);
      longest_ = std::max(longest_, keys_[i].size());
    }
  }

  // From the top left.
  [[nodiscard]] std::vector<Place> find(std::u32string_view key) const {
    std::vector<Place> places;
    for (const int first : beginning(key)) {
      Place place{{first}, words_[first].box};
      if (int tries = kMostTriesAPlace + static_cast<int>(key.size());
          complete(place, key.substr(keys_[first].size()), tries)) {
        places.push_back(std::move(place));
      }
    }
    std::ranges::stable_sort(places, {}, [](const Place& place) { return place.box.y; });
    for (auto line = places.begin(); line != places.end();) {
      const double top = line->box.y;
      const auto end = std::find_if(line, places.end(), [&](const Place& p) { return p.box.y > top + (height_ / 2); });
      std::ranges::stable_sort(line, end, {}, [](const Place& place) { return place.box.x; });
      line = end;
    }
    return places;
  }

 private:
  // The words with which `key` may begin.
  [[nodiscard]] std::vector<int> beginning(std::u32string_view key) const {
    std::vector<int> found;
    for (size_t size = std::min(key.size(), longest_); size > 0; --size) {
      const auto entry = by_key_.find(key.substr(0, size));
      if (entry != by_key_.end()) found.insert(found.end(), entry->second.begin(), entry->second.end());
    }
    return found;
  }

  [[nodiscard]] bool share_a_line(const Box& a, const Box& b) const {
    return along(kDown, a).overlap(along(kDown, b)) > 0.4 * std::min({a.h, b.h, height_});
  }

  [[nodiscard]] bool has_word_between(const Place& place, int next) const {
    const Box& last = words_[place.words.back()].box;
    const Interval gap{along(kAcross, last).to, words_[next].box.x};
    if (gap.length() < height_ / 2) return false;
    for (int i = 0; i < std::ssize(words_); ++i) {
      const Box& box = words_[i].box;
      if (share_a_line(box, last) && !keys_[i].empty() && along(kAcross, box).share_in(gap) > 0.5) return true;
    }
    return false;
  }

  // How unlikely it is that the word goes on from `place`; infinite if it cannot.
  [[nodiscard]] double distance_to(const Place& place, int next) const {
    const Box& last = words_[place.words.back()].box;
    const Box& box = words_[next].box;
    const double down = box.y - along(kDown, last).to;
    const double across = box.x - along(kAcross, last).to;
    if (down > kWidestLeading * height_ || along(kDown, box).to < last.y) return HUGE_VAL;
    if (std::ranges::count(place.words, next) > 0) return HUGE_VAL;
    // The file's order also serves raised signs, turned headers, and scripts that are read from the right.
    const bool touches = along(kAcross, box).to > last.x - height_ && across < height_;
    if (next == place.words.back() + 1 && touches) return 0;
    if (share_a_line(last, box))
      return across < -height_ || has_word_between(place, next) ? HUGE_VAL : std::abs(across);
    const double indent = std::abs(box.x - place.box.x);
    return box.y > last.y && indent < kFarthestIndent * height_ ? indent + height_ + down : HUGE_VAL;
  }

  bool complete(Place& place, std::u32string_view rest, int& tries) const {
    if (rest.empty()) return true;
    std::vector<std::pair<double, int>> nearest;
    for (const int next : beginning(rest)) {
      if (const double distance = distance_to(place, next); std::isfinite(distance))
        nearest.emplace_back(distance, next);
    }
    std::ranges::sort(nearest);
    for (const auto& [distance, next] : nearest) {
      if (--tries < 0) break;
      const Box before = std::exchange(place.box, hull_of(place.box, words_[next].box));
      place.words.push_back(next);
      if (complete(place, rest.substr(keys_[next].size()), tries)) return true;
      place.words.pop_back();
      place.box = before;
    }
    return false;
  }

  const std::vector<Word>& words_;
  double height_;
  std::vector<std::u32string> keys_;
  std::map<std::u32string, std::vector<int>, std::less<>> by_key_;
  size_t longest_ = 0;
};

// What the cells that have been placed say of one axis.
class KnownLines {
 public:
  KnownLines(int count, double slack)
      : room_(count + 1, {-HUGE_VAL, HUGE_VAL}), texts_(count, Interval::none()), slack_(slack) {}

  void add(Range range, Interval text) {
    for (size_t edge = range.end; edge < room_.size(); ++edge) room_[edge].from = std::max(room_[edge].from, text.to);
    for (int edge = 0; edge <= range.first; ++edge) room_[edge].to = std::min(room_[edge].to, text.from);
    if (range.size() == 1) texts_[range.first] = texts_[range.first].hull(text);
    all_ = all_.hull(text);
  }

  [[nodiscard]] bool allows(Range range, Interval text) const {
    return text.from + slack_ >= room_[range.first].from && text.to - slack_ <= room_[range.end].to;
  }

  // From the other text of its lines, or else from the table's.
  [[nodiscard]] double distance(Range range, Interval text) const {
    Interval own = Interval::none();
    for (int line = range.first; line < range.end; ++line) own = own.hull(texts_[line]);
    if (own.length() < 0) own = all_;
    return own.length() < 0 ? 0 : std::max({own.from - text.to, text.from - own.to, 0.0});
  }

 private:
  std::vector<Interval> room_;  // for each edge between lines
  std::vector<Interval> texts_;
  Interval all_ = Interval::none();
  double slack_;
};

class CellPlacer {
 public:
  CellPlacer(const Table& table, const std::vector<Word>& words, Spelling spelling)
      : cells_(table.cells()),
        boxes_(cells_.size()),
        taken_(words.size()),
        height_(usual_height(words)),
        lines_{KnownLines(table.columns(), kMostIntrusion * height_),
               KnownLines(table.rows(), kMostIntrusion * height_)} {
    const PlaceFinder finder(words, spelling);
    for (const Cell& cell : cells_) {
      const auto [entry, is_new] = by_key_.try_emplace(key_of(cell.text, spelling));
      if (is_new) entry->second = finder.find(entry->first);
      texts_.push_back(&*entry);
    }
  }

  [[nodiscard]] size_t count_of(size_t cell) const { return texts_[cell]->second.size(); }

  // Cells with one possible place go first, and narrow the others' choice. A long text may hold a short one.
  std::vector<std::optional<Box>> place_all() && {
    constexpr int kRounds = 3;
    std::vector<size_t> order(cells_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t cell) { return texts_[cell]->first.size(); });
    for (int round = 0; round <= kRounds; ++round) {
      for (const size_t cell : order) {
        if (!boxes_[cell]) try_to_place(cell, round == kRounds);
      }
    }
    return std::move(boxes_);
  }

 private:
  void try_to_place(size_t index, bool may_guess) {
    const Cell& cell = cells_[index];
    const Place* best = nullptr;
    double least = HUGE_VAL;
    for (const Place& place : texts_[index]->second) {
      const auto allows = [&](Axis axis) {
        return lines_.at(axis).allows(range_of(cell, axis), along(axis, place.box));
      };
      if (!allows(kDown) || !allows(kAcross) ||
          std::ranges::any_of(place.words, [&](int word) -> bool { return taken_[word]; }))
        continue;
      if (best != nullptr && !may_guess) return;
      // A caption often repeats a heading's first words, which makes a second place of more lines.
      const double lines_of_text = std::max(std::round(place.box.h / height_), 1.0);
      const double distance = ((lines_of_text - 1) * height_) +
                              lines_[kDown].distance(cell.rows, along(kDown, place.box)) +
                              lines_[kAcross].distance(cell.columns, along(kAcross, place.box));
      if (distance < least) best = &place;
      least = std::min(least, distance);
    }
    if (best == nullptr) return;
    boxes_[index] = best->box;
    for (const int word : best->words) taken_[word] = true;
    for (const Axis axis : {kAcross, kDown}) lines_.at(axis).add(range_of(cell, axis), along(axis, best->box));
  }

  const std::vector<Cell>& cells_;
  std::map<std::u32string, std::vector<Place>> by_key_;
  std::vector<const decltype(by_key_)::value_type*> texts_;  // of each cell
  std::vector<std::optional<Box>> boxes_;
  std::vector<bool> taken_;  // of each word
  double height_;
  std::array<KnownLines, 2> lines_;
};

}  // namespace

std::u32string key_of(std::string_view text, Spelling spelling) {
  std::u32string key;
  for (const char32_t code : code_points(case_folded(single_spaced(text)))) {
    if (is_white_space(code) || is_invisible(code)) continue;
    if (spelling == Spelling::kLoose && !has_letter_or_digit(utf8_of({&code, 1}))) continue;
    key += is_dash(code) ? U'-' : code;
  }
  return key;
}

std::vector<std::optional<Box>> locate_cells(const Table& table, const std::vector<Word>& words, Spelling spelling) {
  return CellPlacer(table, words, spelling).place_all();
}

std::vector<size_t> count_places(const Table& table, const std::vector<Word>& words, Spelling spelling) {
  const CellPlacer placer(table, words, spelling);
  std::vector<size_t> counts(table.cells().size());
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = placer.count_of(i);
  return counts;
}

}  // namespace detr
