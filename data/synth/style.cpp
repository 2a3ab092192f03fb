#include "data/synth/style.h"

#include <cmath>

namespace detr::synth {
namespace {

// The shares of a kind's tables that have each trait.
struct Habits {
  double grid, other_rules, fills, roomy, leaders;
};

constexpr std::array<Habits, kKindNames.size()> kHabits = {{
    {0.12, 0.15, 0.3, 0.0, 0.0},   // article
    {0.05, 0.3, 0.35, 0.0, 0.25},  // accounts
    {0.15, 0.55, 0.3, 0.05, 0.3},  // statistics
    {0.85, 0.9, 0.5, 0.3, 0.0},    // office
    {0.6, 0.85, 0.4, 0.3, 0.0},    // prose
    {0.35, 0.9, 0.5, 0.6, 0.0},    // invoice
    {0.9, 0.9, 0.6, 0.6, 0.0},     // timetable
    {1.0, 1.0, 0.5, 0.2, 0.0},     // spreadsheet
    {0.35, 0.85, 0.25, 0.6, 0.0},  // plain
    {0.45, 0.7, 0.3, 0.25, 0.03},  // wide
}};

cv::Scalar tint(Random& random, double darkest, double lightest) {
  if (random.chance(0.5)) return cv::Scalar::all(random.uniform(darkest, lightest));
  return {random.uniform(darkest, lightest), random.uniform(darkest, lightest), random.uniform(darkest, lightest)};
}

void choose_spacing(Style& style, const Habits& habits, Random& random) {
  const bool roomy = random.chance(habits.roomy);
  style.size = random.uniform(9, roomy ? 15 : 12.5);
  style.squeeze = random.uniform(0.87, 1.03);
  style.leading = random.uniform(1.08, roomy ? 1.45 : 1.3);
  style.x_padding = random.uniform(style.column_rules == ColumnRules::kAll ? 0.2 : 0.42, roomy ? 1.6 : 1.1);
  style.y_padding = std::exp(roomy ? random.uniform(-1.2, 0.6) : random.uniform(-2.3, -0.3));
  if (style.kind == Kind::kStatistics && random.chance(0.3)) style.y_padding = 0;
  if (style.kind == Kind::kProse && style.row_rules != RowRules::kAll) style.y_padding += 0.4;
  style.header_padding = random.chance(0.5) ? random.uniform(0, 0.9) : 0;
  style.section_gap = !style.is_grid() && random.chance(0.4) ? random.uniform(0.3, 1.2) : 0;
  style.page_width = random.chance(0.3) ? random.uniform(26, 38) : random.uniform(48, 68);
  style.widths = random.pick(std::array{Widths::kNatural, Widths::kSpread, Widths::kEqual, Widths::kUneven});
  if (style.kind <= Kind::kStatistics && random.chance(0.6)) style.widths = Widths::kSpread;

  const bool ruled = style.row_rules == RowRules::kAll;
  style.body_level = random.chance(ruled ? 0.45 : 0.2) ? Align::kCentre : Align::kLeft;
  const bool figures = style.kind == Kind::kAccounts || style.kind == Kind::kStatistics || style.kind == Kind::kSheet;
  if (random.chance(figures ? 0.55 : 0.04)) style.body_level = Align::kRight;
  style.header_level = figures && random.chance(0.6) ? Align::kRight : static_cast<Align>(random.integer(0, 2));
  style.hanging = !ruled && random.chance(style.body_level == Align::kRight ? 0.8 : 0.15);
}

void choose_rules(Style& style, const Habits& habits, Random& random) {
  style.row_rules = random.chance(0.1) ? RowRules::kNone : RowRules::kMajor;
  style.column_rules = ColumnRules::kNone;
  if (random.chance(habits.grid)) {
    style.row_rules = RowRules::kAll;
    style.column_rules = ColumnRules::kAll;
  } else if (random.chance(habits.other_rules)) {
    style.row_rules = random.pick(std::array{RowRules::kNone, RowRules::kHeader, RowRules::kMajor, RowRules::kGroups,
                                             RowRules::kAll, RowRules::kAll});
    if (random.chance(0.35)) style.column_rules = random.chance(0.25) ? ColumnRules::kStub : ColumnRules::kAll;
  }
  style.framed = random.chance(style.column_rules == ColumnRules::kAll ? 0.85 : 0.12);
  style.dashed = random.chance(0.06);
  style.heavy = random.chance(0.3);
  const bool faint = style.kind == Kind::kSheet || random.chance(0.2);
  style.rule_colour = faint ? cv::Scalar::all(random.uniform(160, 222)) : tint(random, 0, random.uniform(20, 170));
}

void choose_fills(Style& style, Random& random) {
  const auto light = [&](double chance) { return random.chance(chance) ? Fill(tint(random, 190, 245)) : Fill(); };
  style.header = random.chance(0.35) ? tint(random, 10, 125) : light(0.8);
  style.stripe = light(0.45);
  style.body = light(0.2);
  style.stub = random.chance(0.15) ? style.header : light(0.05);
  style.section = random.chance(0.25) ? style.header : light(0.4);
  if (random.chance(0.12)) style.highlight = tint(random, 120, 235);
  if (random.chance(0.07)) {
    style.body = tint(random, 0, 100);
    if (style.stripe) style.stripe = *style.body + cv::Scalar::all(random.uniform(10, 30));
  }
  style.stripe_rows = random.chance(0.85) ? 1 : random.integer(2, 3);
  style.striped_columns = random.chance(0.08);
  if (style.body && random.chance(0.5)) style.rule_colour = cv::Scalar::all(255);
  if (style.body && (*style.body)[1] < 128 && style.rule_colour[1] < 160) style.rule_colour = cv::Scalar::all(200);
}

}  // namespace

Style invent_style(Kind kind, Random& random) {
  const Habits& habits = kHabits.at(static_cast<size_t>(kind));
  Style style{.kind = kind, .stripe_rows = 1};
  choose_rules(style, habits, random);
  choose_spacing(style, habits, random);
  if (random.chance(habits.fills)) choose_fills(style, random);
  style.bold_header = random.chance(0.65);
  style.bold_stub = random.chance(0.12);
  style.leaders = style.row_rules != RowRules::kAll && random.chance(habits.leaders);
  return style;
}

}  // namespace detr::synth
