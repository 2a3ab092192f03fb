#include "tables/values/orders.h"

#include <ranges>

#include "tables/values/names.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

bool is_order_in_question(char kind) { return kind != kNamedMonth && kind != kWholeYearFirst; }

std::vector<int> take_dates(Column& column, const std::function<bool(const DateEntry&)>& chosen) {
  std::vector<int> cells;
  for (const DateEntry& entry : column.dates) {
    if (!chosen(entry)) continue;
    cells.push_back(entry.cell);
    column.texts.emplace_back(static_cast<const Entry&>(entry)).is_explained = !entry.date.readings.empty();
  }
  std::erase_if(column.dates, chosen);
  return cells;
}

// 25/04/13 can nearly always be read with its year first too. But a column's years differ less than its days.
bool may_begin_with_years(const Column& column, char kind) {
  Range firsts{INT_MAX, 0};
  Range lasts{INT_MAX, 0};
  bool is_usual_so = kind == '-';
  for (const DateEntry& entry : column.dates) {
    const PrintedDate& date = entry.date;
    if (date.kind != kind) continue;
    firsts = {std::min(firsts.first, date.first), std::max(firsts.end, date.first)};
    lasts = {std::min(lasts.first, date.last), std::max(lasts.end, date.last)};
    is_usual_so |= date.ends_in_dot;
  }
  if (lasts.first >= 30 && firsts.size() > 0) return true;  // the ends of financial years: 23/03/31, 24/03/31
  return is_usual_so ? firsts.size() <= 2 * lasts.size() : firsts.size() < lasts.size();
}

}  // namespace

void set_false_dates_aside(Column& column, const Table& table, bool is_thai) {
  if (column.dates.empty()) return;
  const auto is_invalid = [](const DateEntry& entry) { return entry.date.readings.empty(); };
  const auto invalid = std::ranges::count_if(column.dates, is_invalid);
  const auto valid = std::ssize(column.dates) - invalid;
  const auto others = std::ranges::count_if(column.texts, [](const Entry& entry) { return has_digit(entry.text); });
  // 10/20/30 may be three sizes, and 20-04-15 a bank's code.
  const bool is_of_dates = names_a_date(column.heading) || (valid >= 2 && valid > 4 * invalid && valid > others);
  const bool is_of_codes = names_a_code(column.heading) || names_an_outline(column.heading);
  take_dates(column, [&](const DateEntry& entry) {
    return is_invalid(entry) || (is_of_codes && entry.date.kind != kNamedMonth);
  });
  const std::vector<int> lone = take_dates(column, [&](const DateEntry& entry) {
    return entry.date.has_short_year && !is_of_dates && !names_a_date(entry.label);
  });
  if (!lone.empty()) column.doubts.push_back(doubt_about(table, lone, "nothing settles whether it is a date"));
  const bool is_open = is_thai || std::ranges::any_of(column.dates, [](const DateEntry& entry) {
                         return std::ranges::all_of(entry.date.readings, &DateReading::century_is_open);
                       });
  if (!is_open) return;
  const std::vector<int> cells = take_dates(column, [](const DateEntry& entry) { return entry.date.has_short_year; });
  if (!cells.empty()) column.doubts.push_back(doubt_about(table, cells, "nothing settles its century"));
}

DateColumn::DateColumn(const Column& column, bool is_east_asian) {
  for (const DateEntry& entry : column.dates) {
    Ways own;
    for (const DateReading& reading : entry.date.readings) own.set(reading.way);
    kinds_[entry.date.kind].possible &= own;
  }
  for (auto& [kind, own] : kinds_) own.year_first_is_likely = is_east_asian || may_begin_with_years(column, kind);
}

DateColumn::Ways DateColumn::ways_for(char kind, const Conventions& around) const {
  const Kind& own = kinds_.at(kind);
  if (own.possible.none()) return Ways().set();  // it mixes them, so each date must speak for itself
  Ways ways = own.possible;
  if (!is_order_in_question(kind) || ways.count() == 1) return ways;
  const Ways seen(around.orders_with(kind).to_ulong());
  if (seen.count() == 1 && (ways & seen).any()) return seen;
  if (!own.year_first_is_likely && !seen[kYearFirst]) ways.reset(kYearFirst);
  // No country with a decimal comma writes 12.31.2025.
  if (kind == '.' && seen.none() && ways[kDayFirst] && around.marks == Marks().set(kComma)) ways.reset(kMonthFirst);
  return ways;
}

Conventions DateColumn::shown() const {
  Conventions conventions;
  for (const auto& [kind, own] : kinds_) {
    if (!is_order_in_question(kind)) continue;
    const Ways ways = ways_for(kind, {});
    if (ways.count() == 1 || own.possible.none()) conventions.orders[kind] = Orders(ways.to_ullong());
  }
  return conventions;
}

std::optional<CellValue> DateColumn::value_of(const PrintedDate& date, const Conventions& around) const {
  const Ways ways = ways_for(date.kind, around);
  std::optional<CellValue> value;
  for (const DateReading& reading : date.readings) {
    if (!ways[reading.way]) continue;
    if (reading.century_is_open || (value && value->content != reading.value.content)) return {};
    if (!value) value = reading.value;
  }
  return value;
}

bool DateColumn::is_open(const PrintedDate& date) const {
  return is_order_in_question(date.kind) && kinds_.at(date.kind).possible.count() > 1;
}

}  // namespace detr::values
