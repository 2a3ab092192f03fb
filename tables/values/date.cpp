#include "tables/values/date.h"

#include <fmt/format.h>

#include <chrono>

#include "tables/values/number.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

// Years outside these are another calendar's, such as Iran's 1404 or Thailand's 2568.
constexpr int kEarliestYear = 1600;
constexpr int kLatestYear = 2199;
// Between these, a year of two digits may be a birth in one century or a maturity in the next.
constexpr int kLastOfThisCentury = 39;
constexpr int kFirstOfLastCentury = 70;

// A date's three parts, each with the text that follows it.
using DateParts = std::vector<std::string>;

// Which of the parts they are, by DateOrder.
struct DatePlaces {
  size_t day, month, year;
};
constexpr std::array<DatePlaces, 3> kDatePlaces = {{{0, 2, 4}, {2, 0, 4}, {4, 2, 0}}};

Pattern date_pattern(std::string_view parts, std::string_view ending = R"(\.?| ?[гrр]\.?)") {
  return Pattern(fmt::format("(?i){}((?:{})?{})", parts, ending, kFootnoteMark));
}

void add_reading(PrintedDate& date, const DateParts& parts, DateOrder order, const MonthName* name = nullptr) {
  const auto [day_at, month_at, year_at] = kDatePlaces.at(order);
  const size_t year_digits = parts[year_at].size();
  if (parts[day_at].size() > 2 || (year_digits != 2 && year_digits != 4)) return;
  const int printed_year = std::stoi(parts[year_at]);
  int year = printed_year;
  if (year_digits == 2) year += year <= kLastOfThisCentury ? 2000 : 1900;
  const int month = name != nullptr ? name->month : std::stoi(parts[month_at]);
  const int day = std::stoi(parts[day_at]);
  if (year < kEarliestYear || year > kLatestYear || month > 12 || !(std::chrono::year(year) / month / day).ok()) return;

  DateParts codes = parts;
  const bool is_padded = parts[day_at].size() == 2 && parts[month_at].size() > 1;
  codes[day_at] = parts[day_at][0] == '0' || (is_padded && name == nullptr) ? "dd" : "d";
  codes[month_at] = parts[month_at][0] == '0' || is_padded ? "mm" : "m";
  codes[year_at] = std::string(year_digits, 'y');
  std::string format;
  if (name != nullptr) {
    codes[month_at] = name->is_short ? "mmm" : "mmmm";
    format = fmt::format("[$-{:X}]", name->windows_language);
  }
  for (size_t i = 0; i < codes.size(); i += 2) format += codes[i] + as_literal(codes[i + 1]);
  date.has_short_year = year_digits == 2;
  date.readings.push_back({name != nullptr ? name->language : int{order},
                           {fmt::format("{:04}-{:02}-{:02}", year, month, day), format},
                           printed_year > kLastOfThisCentury && printed_year < kFirstOfLastCentury});
}

std::optional<PrintedDate> parse_in_figures(const std::string& text) {
  static const Pattern separated = date_pattern(R"((\d{1,4})([./-] ?)(\d\d?)(\2)(\d{1,4}))");
  static const Pattern with_units = date_pattern(R"((\d{4})( ?[年년] ?)(\d\d?)( ?[月월] ?)(\d\d?))", " ?[日일]");
  DateParts parts = separated.groups(text);
  if (parts.empty()) parts = with_units.groups(text);
  if (parts.empty()) return {};
  PrintedDate date{.kind = parts[0].size() == 4 ? kWholeYearFirst : parts[1][0],
                   .has_short_year = parts[0].size() <= 2 && parts[4].size() == 2,
                   .ends_in_dot = parts[5].starts_with('.'),
                   .first = std::stoi(parts[0]),
                   .last = std::stoi(parts[4])};
  // 1.2.10 and 2024.1.2 are versions, and 3-2-10 is a score.
  const bool is_padded = parts[0].size() > 1 && parts[2].size() > 1 && parts[4].size() > 1;
  if (!is_padded && parts[4].size() < 4 && !parts[5].ends_with('.') &&
      (parts[1] == "." || (parts[1] == "-" && date.has_short_year)))
    return {};
  for (const DateOrder order : {kDayFirst, kMonthFirst, kYearFirst}) {
    if (order != kYearFirst || parts[4].size() == 2 || date.kind == kWholeYearFirst) add_reading(date, parts, order);
  }
  return date;
}

std::optional<PrintedDate> parse_with_name(const std::string& text) {
  constexpr std::string_view kWord = R"((\p{L}[\p{L}\p{M}]+))";
  static const std::array<Pattern, 3> patterns = {
      date_pattern(fmt::format(R"((\d\d?)((?:st|nd|rd|th|er|º)?\.?[ /-]?(?:de |of |d'|ב(?=\p{{L}}))?){})"
                               R"((\.?,?[ /-]?(?:del? )?)(\d{{4}}|\d\d))",
                               kWord)),
      date_pattern(fmt::format(R"({}(\.?[ /-]?)(\d\d?)((?:st|nd|rd|th)?(?: ?, ?|[ /-]))(\d{{4}}))", kWord)),
      date_pattern(fmt::format(R"((\d{{4}})(\.?[ /-]){}(\.?[ /-])(\d\d?))", kWord))};
  for (const DateOrder order : {kDayFirst, kMonthFirst, kYearFirst}) {
    const DateParts parts = patterns.at(order).groups(text);
    if (parts.empty()) continue;
    PrintedDate date{.kind = kNamedMonth};
    for (const MonthName& name : months_named(parts[kDatePlaces.at(order).month]))
      add_reading(date, parts, order, &name);
    if (!date.readings.empty()) return date;
  }
  return {};
}

}  // namespace

std::optional<PrintedDate> parse_printed_date(const std::string& text) {
  std::optional<PrintedDate> date = parse_in_figures(text);
  return date ? date : parse_with_name(text);
}

}  // namespace detr::values
