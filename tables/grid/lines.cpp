#include "tables/grid/lines.h"

#include <tuple>

namespace detr {
namespace {

// Of the shorter of two lines: more overlap than this makes them one line found twice.
constexpr double kMostOverlap = 0.5;

constexpr double kLeastScore = 0.1;

// Words make a line only if no more than this of them is in others.
constexpr double kMostTaken = 0.3;

// The chain whose lengths, each times its score, have the largest sum. Best first would let one line of a wrapped row
// push out the whole row.
std::vector<Line> best_chain(std::vector<Line> lines) {
  std::ranges::stable_sort(lines, {}, [](const Line& line) { return line.extent.centre(); });
  std::vector<double> worth(lines.size());
  std::vector<int64_t> before(lines.size(), -1);
  for (int64_t i = 0; i < std::ssize(lines); ++i) {
    const auto& [extent, score] = lines[i];
    for (int64_t j = 0; j < i; ++j) {
      const double overlap = extent.overlap(lines[j].extent);
      if (overlap > kMostOverlap * std::min(extent.length(), lines[j].extent.length())) continue;
      if (worth[j] - overlap > worth[i]) std::tie(worth[i], before[i]) = std::pair(worth[j] - overlap, j);
    }
    worth[i] += extent.length() * score;
  }
  std::vector<Line> chain;
  for (int64_t i = std::ranges::max_element(worth) - worth.begin(); i >= 0; i = before[i]) chain.push_back(lines[i]);
  return chain;
}

// Each word counts for the line that holds most of it, if that is half. Returns the words that no line holds.
std::vector<Interval> drop_lines_without_words(std::vector<Line>& lines, const std::vector<Interval>& words) {
  std::vector<Interval> homeless;
  std::vector<Line> kept;
  std::vector<bool> used(lines.size());
  for (const Interval& word : words) {
    const auto best = std::ranges::max_element(lines, {}, [&](const Line& line) { return word.share_in(line.extent); });
    if (best != lines.end() && word.share_in(best->extent) >= 0.5) {
      used[best - lines.begin()] = true;
    } else {
      homeless.push_back(word);
    }
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    if (used[i]) kept.push_back(lines[i]);
  }
  lines = kept;
  return homeless;
}

// Words that overlap each other make one band. A word that straddles lines belongs to a spanning cell instead.
void add_bands_of(std::vector<Interval> words, std::vector<Line>& lines) {
  std::erase_if(words, [&](const Interval& word) {
    double taken = 0;
    for (const Line& line : lines) taken += word.share_in(line.extent);
    return taken > kMostTaken;
  });
  std::ranges::sort(words, {}, &Interval::from);
  const size_t before = lines.size();
  for (const Interval& word : words) {
    if (lines.size() > before && word.share_in(lines.back().extent) > kMostTaken) {
      lines.back().extent = lines.back().extent.hull(word);
    } else if (word.length() > 0) {
      lines.push_back({word, 0});
    }
  }
}

// A line keeps its centre, so none vanishes.
void close_up(std::vector<Line>& lines) {
  std::ranges::stable_sort(lines, {}, [](const Line& line) { return line.extent.centre(); });
  const std::vector<Line> found = lines;
  for (size_t i = 1; i < lines.size(); ++i) {
    const Interval before = found[i - 1].extent;
    const Interval after = found[i].extent;
    lines[i - 1].extent.to = lines[i].extent.from =
        std::clamp((before.to + after.from) / 2, before.centre(), after.centre());
  }
}

}  // namespace

Range Lines::covered_by(Interval extent) const {
  Range range = touched_by(extent);
  const auto is_covered = [&](int i) { return lines[i].extent.share_in(extent) >= 0.5; };
  while (range.size() > 0 && !is_covered(range.first)) ++range.first;
  while (range.size() > 0 && !is_covered(range.end - 1)) --range.end;
  return range;
}

Range Lines::touched_by(Interval extent) const {
  const auto index_at = [&](double place) {
    return static_cast<int>(std::ranges::upper_bound(lines.begin(), lines.end() - 1, place, {},
                                                     [](const Line& line) { return line.extent.to; }) -
                            lines.begin());
  };
  return {index_at(extent.from), index_at(extent.to) + 1};
}

Lines choose_lines(Axis axis, std::vector<Line> candidates, double threshold, const std::vector<Interval>& words,
                   const Corrections& corrections) {
  std::erase_if(candidates, [&](const Line& line) {
    const bool counts = line.score >= std::min(threshold, kLeastScore) && line.extent.length() > 0;
    return !counts;
  });
  if (std::ranges::none_of(candidates, [&](const Line& line) { return line.score >= threshold; })) return {};
  Lines chosen{best_chain(std::move(candidates))};
  // Between columns, each dot of a leader and each word of a phrase would make one.
  if (axis == kAcross) close_up(chosen.lines);
  if (!words.empty()) {
    std::vector<Line> with_words = chosen.lines;
    std::vector<Interval> homeless = drop_lines_without_words(with_words, words);
    chosen.without_words = chosen.lines.size() - with_words.size();
    if (corrections.has(kDropWordlessLines)) chosen.lines = std::move(with_words);
    if ((axis == kDown && corrections.has(kAddMissedRows)) || chosen.lines.empty())
      add_bands_of(std::move(homeless), chosen.lines);
  }
  close_up(chosen.lines);
  return chosen;
}

}  // namespace detr
