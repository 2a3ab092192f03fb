#include "tables/values/number.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

constexpr size_t kMostDigits = 15;  // that a double and a spreadsheet hold
constexpr std::string_view kDigits = "0123456789";

bool is_all_digits(std::string_view text) { return text.find_first_not_of(kDigits) == std::string_view::npos; }

// In threes, or as in India: 12,34,567.
bool is_well_grouped(std::string_view whole, char mark) {
  const std::vector<std::string_view> groups = split(whole, {&mark, 1});
  if (groups.size() < 2 || whole.back() == mark || !std::ranges::all_of(groups, is_all_digits)) return false;
  const auto are_of = [&](size_t size) {
    return !groups[0].empty() && groups[0].size() <= size &&
           std::all_of(groups.begin() + 1, groups.end() - 1, [&](std::string_view own) { return own.size() == size; });
  };
  return groups.back().size() == 3 && (are_of(3) || (mark == ',' && are_of(2)));
}

// Of E-05 or × 10⁻⁵.
int power_of(const std::string& exponent) {
  constexpr std::u32string_view kRaised = U"⁰¹²³⁴⁵⁶⁷⁸⁹";
  const bool is_raised = !exponent.starts_with('e') && !exponent.starts_with('E');
  int power = 0;
  int sign = 1;
  for (const char32_t code : code_points(exponent)) {
    const size_t digit = (is_raised ? kRaised : U"0123456789").find(code);
    if (digit != std::u32string_view::npos) power = (10 * power) + static_cast<int>(digit);
    if (code == '-' || code == U'⁻') sign = -1;
  }
  return sign * power;
}

std::optional<Figure> figure_of(const PrintedNumber& printed, char decimal_mark) {
  const std::string& digits = printed.digits;
  const std::string mark = digits.find("·") == std::string::npos ? std::string(1, decimal_mark) : "·";
  const size_t point = digits.find(mark);
  std::string whole = digits.substr(0, point);
  const std::string fraction = point == std::string::npos ? "" : digits.substr(point + mark.size());
  if (!is_all_digits(fraction) || (whole.size() > 1 && whole[0] == '0')) return {};
  Figure figure{.places = static_cast<int>(fraction.size())};
  if (!is_all_digits(whole)) {
    figure.thousands = whole[whole.find_first_not_of(kDigits)];
    if (!printed.exponent.empty() || !is_well_grouped(whole, figure.thousands)) return {};
    std::erase(whole, figure.thousands);
  }
  const std::string all = whole + fraction;
  if (all.size() - std::min(all.find_first_not_of('0'), all.size()) > kMostDigits) return {};
  const int power = power_of(printed.exponent) - figure.places - (printed.is_percentage ? 2 : 0);
  const std::optional<double> size = parse_number(fmt::format("{}e{}", all, power));
  if (!size) return {};
  figure.number = printed.sign == Sign::kNone || printed.sign == Sign::kPlus || *size == 0 ? *size : -*size;
  figure.unit = std::pow(10.0, power);
  return figure;
}

// Takes the first one out of the text.
bool take_sign(std::string& text, std::string_view sign) {
  const size_t at = text.find(sign);
  if (at != std::string::npos) text.erase(at, sign.size());
  return at != std::string::npos;
}

// False unless all that stands round the digits is one sign, and a currency or a percent sign.
bool read_surroundings(PrintedNumber& printed) {
  static const Pattern currency_sign(R"([\p{Sc}--¢])");
  static const Pattern leading_footnote(R"(^[*∗†‡])");
  std::string before = printed.before;
  std::string after = printed.after;
  if (after == " -") return false;  // the dash of an empty cell beside it
  while (leading_footnote.occurs_in(before)) before = utf8_of(code_points(before).substr(1));
  const bool opens = take_sign(before, "(");
  if (opens != take_sign(after, ")")) return false;
  for (const auto& [sign, is_there] : {std::pair(Sign::kBrackets, opens),
                                       {Sign::kMinus, take_sign(before, "-")},
                                       {Sign::kPlus, take_sign(before, "+")},
                                       {Sign::kTriangle, take_sign(before, "△")},
                                       {Sign::kTrailingMinus, take_sign(after, "-")}}) {
    if (is_there && std::exchange(printed.sign, sign) != Sign::kNone) return false;
  }
  printed.is_percentage = take_sign(after, "%") || take_sign(before, "%");
  for (std::string rest : {before, after}) {
    std::erase(rest, ' ');
    if (rest.empty()) continue;
    const bool is_sign = currency_sign.matches(rest);
    if (printed.is_percentage || (!is_sign && !is_currency_name(rest))) return false;
    printed.has_currency = true;
    printed.has_lettered_currency |= !is_sign;
  }
  return true;
}

// A percent sign is no mere text: it shows the number a hundred times as large.
std::string affix_format(std::string_view text) {
  const size_t percent = text.find('%');
  if (percent == std::string_view::npos) return as_literal(text);
  return as_literal(text.substr(0, percent)) + '%' + as_literal(text.substr(percent + 1));
}

std::string without_signs(std::string text) {
  for (const std::string_view sign : {"(", ")", "-", "+", "△"}) take_sign(text, sign);
  return text;
}

}  // namespace

Marks PrintedNumber::needs() const {
  return Marks().set(kPoint, !figures[kComma].has_value()).set(kComma, !figures[kPoint].has_value());
}

bool PrintedNumber::is_ambiguous() const {
  const auto& [with_point, with_comma] = figures;
  return with_point && with_comma && with_point->places != with_comma->places;
}

Figure PrintedNumber::likeliest() const { return figures[kPoint].value_or(figures[kComma].value_or(Figure())); }

bool PrintedNumber::is_bare() const {
  return sign == Sign::kNone && !is_percentage && !has_currency && exponent.empty();
}

bool PrintedNumber::has_only_digits() const { return is_all_digits(digits); }

bool PrintedNumber::is_surely_a_quantity() const {
  const Figure figure = likeliest();
  if (figure.thousands == '.' && figure.places == 0) return !is_bare();  // or it may be an address, or a tax number
  return !is_bare() || figure.thousands != 0;
}

std::string PrintedNumber::format(const Figure& figure) const {
  std::string body = figure.thousands != 0 ? "#,##0" : "0";
  if (digits.starts_with('.') || digits.starts_with(',')) body = "#";
  if (figure.places > 0) body += '.' + std::string(figure.places, '0');
  if (!exponent.empty()) body += "E+00";
  const auto between = [&](const std::string& left, const std::string& right) {
    return affix_format(left) + body + affix_format(right + footnote);
  };
  const std::string as_printed = between(before, after);
  std::string positive = between(without_signs(before), without_signs(after));
  if (sign == Sign::kPlus) return as_printed + ";-" + positive;
  if (sign == Sign::kNone || (sign == Sign::kMinus && before == "-")) return positive;
  return positive + ';' + as_printed;
}

std::optional<PrintedNumber> parse_printed_number(const std::string& text) {
  // The dot of "Rs.50" is no decimal point.
  static const Pattern shape(fmt::format(
      R"((\D{{0,9}}?)((?:(?<![\p{{L}}/])[.,])?\d(?:[\d.,·' ]*\d)?)([eE][+-]?\d\d?| ?[×x] ?10⁻?[⁰¹²³⁴-⁹]{{1,2}})?)"
      R"((\D{{0,9}}?)({}))",
      kFootnoteMark));
  static const Pattern unsigned_exponent(R"([eE]\d+)");
  const std::vector<std::string> parts = shape.groups(text);
  if (parts.empty()) return {};
  PrintedNumber printed{{}, parts[0], parts[1], parts[2], parts[3], parts[4]};
  if (printed.has_only_digits() && unsigned_exponent.matches(printed.exponent)) return {};  // a code, such as 12E3
  if (!read_surroundings(printed)) return {};
  printed.figures = {figure_of(printed, '.'), figure_of(printed, ',')};
  if (!printed.figures[kPoint] && !printed.figures[kComma]) return {};
  return printed;
}

}  // namespace detr::values
