#include "tables/values/totals.h"

#include <fmt/format.h>

#include "tables/table.h"
#include "tables/values/column.h"
#include "tables/values/names.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

// The figures of some lines, in one place along them.
struct Tally {
  double sum = 0, unit = 0, least = HUGE_VAL, most = -HUGE_VAL;
  int parts = 0;
  bool has_gap = false;  // a cell with digits has no value

  void add(const Figure& figure) {
    sum += figure.number;
    unit = std::max(unit, figure.unit);
    least = std::min(least, figure.number);
    most = std::max(most, figure.number);
    parts += figure.number != 0 ? 1 : 0;
  }
};
using Tallies = std::vector<Tally>;

struct Miss {
  int cell, place;
  double sum;
};

// How well one line is the total of some others.
struct Verdict {
  std::vector<int> agreeing;  // places
  std::vector<Miss> misses;

  [[nodiscard]] bool is_total() const { return agreeing.size() >= 2 && agreeing.size() > misses.size(); }
};

// As 400 is, and 410 is not.
bool has_one_digit(double difference, double unit) {
  int64_t units = std::llround(std::min(std::abs(difference) / unit, 1e18));
  while (units >= 10 && units % 10 == 0) units /= 10;
  return units < 10;
}

// Lines are rows if it adds down, and otherwise columns.
class TotalFinder {
 public:
  TotalFinder(const Table& table, std::span<const std::optional<Figure>> figures, Axis axis)
      : table_(table),
        figures_(figures),
        axis_(axis),
        lines_(axis == kDown ? table.rows() : table.columns()),
        places_(axis == kDown ? table.columns() : table.rows()) {}

  [[nodiscard]] std::vector<Miss> misses() const {
    std::vector<Verdict> totals = totals_after_parts();
    if (totals.empty()) totals.push_back(total_before_parts());
    std::vector<size_t> agreeing(places_);
    std::vector<size_t> missing(places_);
    for (const Verdict& total : totals) {
      for (const int place : total.agreeing) ++agreeing[place];
      for (const Miss& miss : total.misses) ++missing[miss.place];
    }
    const auto is_rare = [](size_t bad, size_t good) { return good >= 2 && bad <= std::max<size_t>(good / 5, 1); };
    std::vector<Miss> rare;
    for (const Verdict& total : totals) {
      std::ranges::copy_if(total.misses, std::back_inserter(rare), [&](const Miss& miss) {
        return is_rare(total.misses.size(), total.agreeing.size()) ||
               (total.misses.size() == 1 && is_rare(missing[miss.place], agreeing[miss.place]));
      });
    }
    return rare;
  }

 private:
  // -1 unless a cell begins there.
  [[nodiscard]] int cell_at(int line, int place) const {
    const auto [row, column] = axis_ == kDown ? std::pair(line, place) : std::pair(place, line);
    const Cell& cell = table_.at(row, column);
    return cell.rows.first == row && cell.columns.first == column ? table_.index_at(row, column) : -1;
  }

  [[nodiscard]] std::optional<Figure> figure_at(int line, int place) const {
    const int cell = cell_at(line, place);
    return cell < 0 ? std::nullopt : figures_[cell];
  }

  [[nodiscard]] bool has_figures(int line) const {
    for (int place = 0; place < places_; ++place) {
      if (figure_at(line, place)) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_named_total(int line) const {
    for (int place = 0; place < places_ && !figure_at(line, place); ++place) {
      if (const int cell = cell_at(line, place); cell >= 0 && names_a_total(table_.cells()[cell].text)) return true;
    }
    return false;
  }

  void add_line(Tallies& tallies, int line) const {
    for (int place = 0; place < places_; ++place) {
      const int cell = cell_at(line, place);
      if (const std::optional<Figure> figure = figure_at(line, place)) {
        tallies[place].add(*figure);
      } else if (cell >= 0 && !table_.cells()[cell].column_header && (axis_ == kDown || line > 0)) {
        tallies[place].has_gap |= has_digit(table_.cells()[cell].text);
      }
    }
  }

  [[nodiscard]] Verdict judge(int line, const Tallies& tallies, bool is_named) const {
    constexpr double kLeastTelling = 50;  // in units: smaller figures add up by chance
    Verdict verdict;
    std::vector<Miss> near;
    bool is_rounded = false;
    for (int place = 0; place < places_; ++place) {
      const Tally& tally = tallies[place];
      const std::optional<Figure> total = figure_at(line, place);
      if (!total || tally.has_gap || tally.parts < 2) continue;
      const double unit = std::max(total->unit, tally.unit);
      const double off = std::abs(total->number - tally.sum) / unit;
      const Miss miss{cell_at(line, place), place, tally.sum};
      const bool may_be_mean = total->number >= tally.least && total->number <= tally.most;
      if (off < 1.01) {
        is_rounded |= off > 0.01;
        if (is_named || std::abs(total->number) >= kLeastTelling * unit) verdict.agreeing.push_back(place);
      } else if (off <= tally.parts / 2.0) {
        near.push_back(miss);
      } else if (!may_be_mean || (tally.least >= 0 && has_one_digit(total->number - tally.sum, unit))) {
        verdict.misses.push_back(miss);
      }
    }
    // Where all else is exact, a small difference is not from rounding.
    if (!is_rounded && near.size() == 1 && verdict.misses.empty()) verdict.misses = near;
    return verdict;
  }

  [[nodiscard]] std::vector<Verdict> totals_after_parts() const {
    // What a total may be of: the lines since the last total or heading; those and that total; all that are no
    // totals; and those but the first, which may number the others.
    enum Scope : uint8_t { kGroup, kRunning, kAll, kAllButFirst };
    std::array<Tallies, 4> scopes;
    scopes.fill(Tallies(places_));
    std::vector<Verdict> totals;
    bool is_first = true;
    for (int line = 0; line < lines_; ++line) {
      if (!has_figures(line)) {
        scopes[kGroup] = Tallies(places_);
        continue;
      }
      const bool is_named = is_named_total(line);
      Verdict best = judge(line, scopes[kGroup], is_named);
      for (const Scope scope : {kRunning, kAll, kAllButFirst}) {
        Verdict own = judge(line, scopes.at(scope), is_named);
        if (own.agreeing.size() > best.agreeing.size()) best = std::move(own);
      }
      if (best.is_total() || (is_named && !is_first)) {
        totals.push_back(std::move(best));
        scopes[kGroup] = scopes[kRunning] = Tallies(places_);
        add_line(scopes[kRunning], line);
        continue;
      }
      for (const Scope scope : {kGroup, kRunning, kAll}) add_line(scopes.at(scope), line);
      if (!std::exchange(is_first, false)) add_line(scopes[kAllButFirst], line);
    }
    return totals;
  }

  [[nodiscard]] Verdict total_before_parts() const {
    int first = 0;
    while (first < lines_ && !has_figures(first)) ++first;
    if (first == lines_) return {};
    Tallies rest(places_);
    for (int line = first + 1; line < lines_; ++line) add_line(rest, line);
    return judge(first, rest, is_named_total(first));
  }

  const Table& table_;
  std::span<const std::optional<Figure>> figures_;
  Axis axis_;
  int lines_, places_;
};

}  // namespace

std::vector<std::string> doubts_about_totals(const Table& table, std::span<const std::optional<Figure>> figures) {
  std::vector<std::string> doubts;
  for (const Axis axis : {kDown, kAcross}) {
    for (const Miss& miss : TotalFinder(table, figures, axis).misses()) {
      const Figure total = figures[miss.cell].value_or(Figure());
      const double shown = miss.sum / total.unit / std::pow(10.0, total.places);  // a percentage as it is printed
      doubts.push_back(fmt::format("{}: the total is \"{}\", but its {} adds up to {:.{}f}. Look for a misread digit.",
                                   place_of(table, miss.cell), table.cells()[miss.cell].text,
                                   axis == kDown ? "column" : "row", shown, total.places));
    }
  }
  return doubts;
}

}  // namespace detr::values
