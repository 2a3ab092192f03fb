#include "tables/grid/ruling.h"

#include <set>

#include "data/words/scripts.h"

namespace detr {
namespace {

// Shares of the table's width or height that a rule must run along: to make a cut of its own, and to count at all.
constexpr std::array kDividingShare = {0.6, 0.9};
constexpr double kLeastShare = 0.1;

// Of a slot's side.
constexpr double kPartingShare = 0.6;

// Shares of an axis's cuts. If one axis is mostly ruled and the other somewhat, a cut with no rule is doubtful.
constexpr double kSomewhatRuled = 0.3;
constexpr double kMostlyRuled = 0.6;
constexpr double kFullyRuled = 0.9;

// In the heights of words.
constexpr double kThickestRule = 0.3;

Interval whole_of(const Lines& lines) { return lines.extent_of({0, static_cast<int>(lines.lines.size())}); }

void insert_blank(std::vector<Line>& lines, size_t cut, Interval extent) {
  if (cut > 0) lines[cut - 1].extent.to = extent.from;
  if (cut < lines.size()) lines[cut].extent.from = extent.to;
  lines.insert(lines.begin() + static_cast<int64_t>(cut), {extent, lines[std::min(cut, lines.size() - 1)].score});
}

}  // namespace

Ruling::Ruling(std::span<const Box> rules, std::span<const Word> words) : words_(words), height_(usual_height(words)) {
  for (const Box& rule : rules) {
    const Axis cut = rule.w == 0 ? kAcross : kDown;
    rules_[cut].push_back({along(cut, rule).from, along(other(cut), rule)});
  }
  for (const Axis axis : {kAcross, kDown}) {
    std::ranges::stable_sort(rules_[axis], {}, &Rule::place);
    for (const Word& word : words) centres_[axis].push_back(along(axis, word.box).centre());
    std::ranges::sort(centres_[axis]);
  }
}

double Ruling::coverage(Axis axis, Interval places, Interval reach) const {
  std::vector<Interval> pieces;
  for (auto rule = std::ranges::lower_bound(rules_[axis], places.from, {}, &Rule::place);
       rule != rules_[axis].end() && rule->place <= places.to; ++rule) {
    if (rule->reach.overlap(reach) > 0) pieces.push_back(rule->reach);
  }
  std::ranges::sort(pieces, {}, &Interval::from);
  double covered = 0;
  Interval rest = reach;
  for (const Interval& piece : pieces) {
    covered += piece.overlap(rest);
    rest.from = std::max(rest.from, piece.to);
  }
  return covered / std::max(reach.length(), 1e-9);
}

auto Ruling::bands(const Grid& grid, Axis axis) const -> std::vector<Band> {
  const Interval reach = whole_of(grid[other(axis)]);
  const double half = kThickestRule * height_ / 2;
  std::vector<Band> all;
  for (const Rule& rule : rules_[axis]) {
    if (!all.empty() && all.back().places.from == rule.place - half) continue;
    const Interval places{rule.place - half, rule.place + half};
    all.push_back({places, coverage(axis, places, reach)});
  }
  std::ranges::stable_sort(all, std::greater(), &Band::share);
  std::vector<Band> best;
  for (const Band& band : all) {
    const auto is_near = [&](const Band& kept) { return kept.places.overlap(band.places) > 0; };
    if (band.share >= kLeastShare && std::ranges::none_of(best, is_near)) best.push_back(band);
  }
  return best;
}

int Ruling::words_between(Axis axis, double from, double to) const {
  return static_cast<int>(
      std::abs(std::ranges::lower_bound(centres_[axis], to) - std::ranges::lower_bound(centres_[axis], from)));
}

bool Ruling::cuts_words(Axis axis, const Band& band) const {
  const double place = band.places.centre();
  return std::ranges::any_of(words_, [&](const Word& word) {
    const Interval extent = along(axis, word.box);
    const Interval reach = along(other(axis), word.box);
    const bool crosses = std::min(place - extent.from, extent.to - place) > kThickestRule * height_;
    return crosses && coverage(axis, band.places, reach) > kPartingShare;
  });
}

void Ruling::divide_lines(Grid& grid, Axis axis) const {
  std::vector<Line>& lines = grid[axis].lines;
  // In a full grid, a rule may be broken by the cells that span it.
  const double least_share = kDividingShare.at(ruled_share(kAcross) >= kMostlyRuled ? kAcross : axis);
  for (const Band& band : bands(grid, axis)) {
    const double place = band.places.centre();
    const int index = grid[axis].line_at(band.places);
    const Line line = lines[index];
    if (band.share < least_share || place <= line.extent.from || place >= line.extent.to) continue;
    if (words_between(axis, line.extent.from, place) == 0 || words_between(axis, place, line.extent.to) == 0) continue;
    if (cuts_words(axis, band)) continue;
    lines[index].extent.from = place;
    lines.insert(lines.begin() + index, {{line.extent.from, place}, line.score});
  }
}

// A cut's rule is the longest that has no word between it and the cut. A spanning cell's may lie there, though.
void Ruling::find_cuts(const Grid& grid, Axis axis) {
  const std::vector<Line>& lines = grid[axis].lines;
  cuts_[axis].assign(lines.size(), {});
  for (const Band& band : bands(grid, axis)) {
    const double place = band.places.centre();
    const int index = grid[axis].line_at(band.places);
    const int before = words_between(axis, lines[index].extent.from, place);
    const int after = words_between(axis, place, lines[index].extent.to);
    const size_t cut = before <= after ? index : index + 1;
    if (cut == 0 || cut == lines.size() || 2 * std::min(before, after) > std::max(before, after)) continue;
    if (cuts_[axis][cut].length() == 0) cuts_[axis][cut] = band.places;
  }
}

double Ruling::ruled_share(Axis axis) const {
  const auto ruled = std::ranges::count_if(cuts_[axis], [](Interval rule) { return rule.length() > 0; });
  return static_cast<double>(ruled) / std::max(static_cast<double>(cuts_[axis].size()) - 1, 1.0);
}

// Text may wrap, but a figure beside or under a figure is another cell's. Where rules are only `few`, so is any text
// that goes on for several cells.
bool Ruling::are_separate_records(const Grid& grid, Axis axis, int cut, bool few) const {
  std::array<std::set<int>, 2> figures;
  std::array<std::set<int>, 2> texts;
  std::array<std::set<int>, 2> filled;
  for (const Word& word : words_) {
    const int side = grid[axis].line_at(along(axis, word.box)) - cut + 1;
    if (side != 0 && side != 1) continue;
    const int line = grid[other(axis)].line_at(along(other(axis), word.box));
    (is_figure(word.text) ? figures : texts).at(side).insert(line);
    filled.at(side).insert(line);
  }
  const auto both_filled = std::ranges::count_if(filled[0], [&](int line) { return filled[1].contains(line); });
  if (axis == kAcross && 2 * both_filled > std::ssize(grid[kDown].lines)) return true;
  if (axis == kDown && few && (filled[1].size() > 1 || both_filled == 0)) return true;
  return std::ranges::any_of(figures[0], [&](int line) {
    return figures[1].contains(line) && !texts[0].contains(line) && !texts[1].contains(line);
  });
}

void Ruling::mend_lines(Grid& grid, const Corrections& corrections) {
  for (const Axis axis : {kAcross, kDown}) {
    if (corrections.has(kDivideAtRules)) divide_lines(grid, axis);
    find_cuts(grid, axis);
  }
  if (!corrections.has(kJoinUnruledLines)) return;
  for (const Axis axis : {kAcross, kDown}) {
    const double share = ruled_share(axis);
    if (share < kSomewhatRuled || ruled_share(other(axis)) < kMostlyRuled) continue;
    std::vector<Line>& lines = grid[axis].lines;
    for (int cut = static_cast<int>(lines.size()) - 1; cut > 0; --cut) {
      if (is_ruled(axis, cut) || are_separate_records(grid, axis, cut, share < kMostlyRuled)) continue;
      lines[cut - 1].extent.to = lines[cut].extent.to;
      lines.erase(lines.begin() + cut);
      cuts_[axis].erase(cuts_[axis].begin() + cut);
    }
  }
}

void Ruling::add_blank_rows(Grid& grid) {
  if (ruled_share(kDown) >= kMostlyRuled) return;
  std::vector<Interval> texts(grid[kDown].lines.size(), Interval::none());
  for (const Word& word : words_) {
    Interval& text = texts[grid[kDown].line_at(along(kDown, word.box))];
    text = text.hull(along(kDown, word.box));
  }
  std::vector<double> gaps;
  for (size_t i = 1; i < texts.size(); ++i) gaps.push_back(texts[i].from - texts[i - 1].to);
  if (gaps.empty() || !std::ranges::all_of(gaps, [](double gap) { return std::isfinite(gap); })) return;
  std::ranges::sort(gaps);
  const double usual = std::max(gaps[(gaps.size() - 1) / 2], 0.0);
  std::vector<Line>& lines = grid[kDown].lines;
  for (size_t cut = texts.size() - 1; cut > 0; --cut) {
    const Interval gap{texts[cut - 1].to + (usual / 2), texts[cut].from - (usual / 2)};
    const int blanks = static_cast<int>((gap.length() / (height_ + usual)) + 0.25);
    for (int i = blanks; i > 0; --i) {
      insert_blank(lines, cut,
                   {std::lerp(gap.from, gap.to, (i - 1.0) / blanks), std::lerp(gap.from, gap.to, 1.0 * i / blanks)});
    }
  }
  find_cuts(grid, kDown);
}

// Whether most rules of the other axis run through that band.
bool Ruling::is_walled(Axis axis, Interval band) const {
  const std::vector<Interval>& cuts = cuts_[other(axis)];
  const auto runs_through = [&](Interval cut) {
    return cut.length() > 0 && coverage(other(axis), cut, band) > kPartingShare;
  };
  return 2 * std::ranges::count_if(cuts, runs_through) >= std::ssize(cuts);
}

void Ruling::add_ruled_blanks(Grid& grid, Axis axis, bool always) {
  if (!always && ruled_share(axis) < kFullyRuled) return;
  std::vector<double> edges;
  for (const Band& band : bands(grid, axis)) {
    if (band.share >= kDividingShare.at(axis)) edges.push_back(band.places.centre());
  }
  std::ranges::sort(edges, std::greater());
  const std::vector<double>& centres = centres_[axis];
  const Lines found = grid[axis];
  const auto line_of = [&](double place) { return found.line_at({place, place}); };
  for (size_t i = 1; i < edges.size(); ++i) {
    const Interval band{edges[i], edges[i - 1]};
    if (band.length() < height_ || words_between(axis, band.from, band.to) > 0) continue;
    const auto after = std::ranges::lower_bound(centres, band.from);
    const int cut = after == centres.begin() ? 0 : line_of(*(after - 1)) + 1;
    const bool within = after != centres.begin() && after != centres.end();
    if (within ? line_of(*after) == cut : is_walled(axis, band)) insert_blank(grid[axis].lines, cut, band);
  }
  find_cuts(grid, axis);
}

bool Ruling::parts(const Grid& grid, Axis axis, int cut, Range others) const {
  return is_ruled(axis, cut) && coverage(axis, cuts_[axis][cut], grid[other(axis)].extent_of(others)) >= kPartingShare;
}

bool Ruling::is_grid() const { return std::min(ruled_share(kAcross), ruled_share(kDown)) >= kFullyRuled; }

}  // namespace detr
