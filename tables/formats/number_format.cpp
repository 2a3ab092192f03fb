#include "tables/formats/number_format.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <map>
#include <span>

#include "base/text.h"

namespace detr {
namespace {

using FormatToken = NumberFormat::Token;
using FormatTokens = std::span<FormatToken>;

// The codes that are not written as one character.
constexpr char kGeneral = 'G', kExponent = 'E', kHalfOfDay = 'A', kElapsed = '[';

bool is_one_of(const FormatToken& token, std::string_view codes) { return codes.find(token.code) != std::string::npos; }
bool is_digit_place(const FormatToken& token) { return is_one_of(token, "0#?"); }

size_t index_of_code(FormatTokens tokens, char code) {
  return std::ranges::find(tokens, code, &FormatToken::code) - tokens.begin();
}

// The first token of `code`, which it is taken off.
FormatToken take_token(std::string_view& code) {
  const auto take = [&](size_t count) {
    const std::string taken(code.substr(0, count));
    code.remove_prefix(taken.size());
    return taken;
  };
  const std::string start = lower_case(code.substr(0, 7));
  const char first = start[0];
  if (first == '"' || first == '[') {
    take(1);
    const std::string inside = take(code.find(first == '"' ? '"' : ']'));
    take(1);
    return {first == '"' ? '\0' : first, inside};
  }
  if (first == '\\') return {0, take(2).substr(1)};
  if (first == '_' || first == '*') {  // room for a character, or a filling with it
    take(2);
    take(std::ranges::find_if(code, [](char byte) { return (byte & 0xC0) != 0x80; }) - code.begin());
    return {0, " "};
  }
  if (start == "general") return {kGeneral, take(7)};
  if (start.starts_with("am/pm") || start.starts_with("a/p")) return {kHalfOfDay, take(start[1] == '/' ? 3 : 5)};
  if (start.starts_with("e+") || start.starts_with("e-")) return {kExponent, take(2)};
  if (is_one_of({first}, "ymdhs")) {
    return {first, take(code.find_first_not_of(std::string{first, static_cast<char>(first - 'a' + 'A')}))};
  }
  return {is_one_of({first}, "0#?.,%/@;") ? first : '\0', take(1)};
}

// Of value * 10^places, rounded as a spreadsheet does: to 15 digits, and then half away from 0. Empty for 0.
std::string digits_of(double value, int places) {
  const double scaled = parse_number(fmt::format("{:.15g}", value * std::pow(10.0, places))).value_or(value);
  if (scaled < 0.5) return {};
  const std::string text = fmt::format("{:.14e}", std::round(scaled));
  std::string digits = text.substr(0, 1) + text.substr(2, 14);
  digits.resize(std::stoul(text.substr(17)) + 1, '0');
  return digits;
}

// As many digits as a column of the usual width has room for.
std::string general_text(double value) {
  const int whole_digits = value < 1 ? 1 : static_cast<int>(std::log10(value)) + 1;
  if (whole_digits > 15 || (value < 1e-4 && std::abs(std::remainder(value * 1e9, 1)) > 1e-6) ||
      (value > 0 && value < 1e-9)) {
    return fmt::format("{:.6G}", value);
  }
  std::string text = fmt::format("{:.{}f}", value, std::max(10 - whole_digits, 0));
  if (text.find('.') == std::string::npos) return text;
  text.erase(text.find_last_not_of('0') + 1);
  return text.substr(0, text.size() - (text.ends_with('.') ? 1 : 0));
}

// Puts the digits into the places from the right. The first place takes all that are left.
void fill_whole(FormatTokens tokens, std::string digits, bool grouped = false) {
  const auto first = std::ranges::find_if(tokens, is_digit_place);
  int count = 0;
  for (auto token = tokens.end(); token != first;) {
    if (!is_digit_place(*--token)) continue;
    if (digits.empty() && token->code == '0') digits = "0";
    token->text = digits.empty() && token->code == '?' ? " " : "";
    for (; !digits.empty() && (token->text.empty() || token == first); digits.pop_back(), ++count) {
      token->text.insert(0, std::string(1, digits.back()) + (grouped && count > 0 && count % 3 == 0 ? "," : ""));
    }
  }
}

void fill_decimal(FormatTokens tokens, double value, bool grouped) {
  const size_t point = index_of_code(tokens, '.');
  const auto places = static_cast<size_t>(std::ranges::count_if(tokens.subspan(point), is_digit_place));
  std::string digits = digits_of(value, static_cast<int>(places));
  digits.insert(0, places - std::min(places, digits.size()), '0');
  bool trailing = true;
  for (size_t i = tokens.size(); i > point; --i) {
    FormatToken& token = tokens[i - 1];
    if (!is_digit_place(token)) continue;
    trailing = trailing && digits.back() == '0' && token.code != '0';
    token.text = trailing ? std::string(token.code == '?' ? " " : "") : std::string(1, digits.back());
    digits.pop_back();
  }
  if (point < tokens.size() && std::ranges::none_of(tokens.first(point), is_digit_place))
    tokens[point].text.insert(0, digits);
  fill_whole(tokens.first(point), digits, grouped);
}

void fill_scientific(FormatTokens tokens, size_t mark, double value) {
  const FormatTokens mantissa = tokens.first(mark);
  const FormatTokens whole = mantissa.first(index_of_code(mantissa, '.'));
  const auto step = static_cast<int>(std::max<int64_t>(std::ranges::count_if(whole, is_digit_place), 1));
  const auto places = static_cast<int>(std::ranges::count_if(mantissa.subspan(whole.size()), is_digit_place));
  int exponent = value > 0 ? step * static_cast<int>(std::floor(std::log10(value) / step)) : 0;
  if (std::ssize(digits_of(value, places - exponent)) > step + places) exponent += step;  // 9.99 has become 10.0
  fill_decimal(mantissa, value / std::pow(10.0, exponent), false);
  if (exponent < 0 || tokens[mark].text[1] == '-') tokens[mark].text.replace(1, 1, exponent < 0 ? "-" : "");
  fill_whole(tokens.subspan(mark), std::to_string(std::abs(exponent)));
}

void fill_fraction(FormatTokens tokens, size_t slash, double value, bool grouped) {
  size_t first = slash;
  while (first > 0 && is_digit_place(tokens[first - 1])) --first;
  std::string below;
  size_t end = slash + 1;
  while (end < tokens.size() && tokens[end].text.find_first_of("#?0123456789") == 0) below += tokens[end++].text;
  const bool mixed = std::ranges::any_of(tokens.first(first), is_digit_place);
  const auto miss = [&](double parts) { return std::abs(value - (std::round(value * parts) / parts)); };
  double parts = parse_number(below).value_or(0);
  if (parts < 1) {
    parts = 1;
    const auto most = static_cast<int>(std::pow(10, std::min<size_t>(below.size(), 3)));
    for (int tried = 2; tried < most; ++tried) parts = miss(tried) < miss(parts) - 1e-12 ? tried : parts;
  }
  const double count = std::round(value * parts);
  const double above = mixed ? std::fmod(count, parts) : count;
  fill_whole(tokens.first(first), count == 0 ? "0" : digits_of((count - above) / parts, 0), grouped);
  for (size_t i = first; i < end; ++i) tokens[i].text.clear();
  if (above > 0 || !mixed) tokens[slash].text = fmt::format("{:.0f}/{:.0f}", above, parts);
}

// Gives each token the text that it shows of a number of 0 or more.
void fill_number(FormatTokens tokens, double value) {
  bool grouped = false;
  bool after_place = false;
  for (size_t i = 0; i < tokens.size(); ++i) {
    FormatToken& token = tokens[i];
    if (token.code == '%') value *= 100;
    if (token.code == kGeneral || token.code == '@') token.text = general_text(value);
    if (token.code == ',' && after_place) {
      const bool between = i + 1 < tokens.size() && is_digit_place(tokens[i + 1]);
      grouped |= between;
      value /= between ? 1 : 1000;
      token.text.clear();
    } else {
      after_place = is_digit_place(token);
    }
  }
  value = std::min(value, 1e308);
  const size_t slash = index_of_code(tokens, '/');
  if (const size_t mark = index_of_code(tokens, kExponent); mark < tokens.size()) {
    fill_scientific(tokens, mark, value < 1e-300 ? 0 : value);
  } else if (slash > 0 && slash < tokens.size() && is_digit_place(tokens[slash - 1])) {
    fill_fraction(tokens, slash, std::min(value, 1e300), grouped);
  } else if (std::ranges::any_of(tokens, is_digit_place)) {
    fill_decimal(tokens, value, grouped);
  }
}

// "m" is the month, unless it follows hours or comes before seconds.
bool means_minutes(FormatTokens tokens, size_t at) {
  const auto unit = [](const FormatToken& token) { return token.code == kElapsed ? token.text[0] : token.code; };
  const auto is_unit = [](const FormatToken& token) { return is_one_of(token, "ymdhs["); };
  const auto before = std::find_if(tokens.rend() - static_cast<ptrdiff_t>(at), tokens.rend(), is_unit);
  const auto after = std::find_if(tokens.begin() + static_cast<ptrdiff_t>(at) + 1, tokens.end(), is_unit);
  return (before != tokens.rend() && unit(*before) == 'h') || (after != tokens.end() && unit(*after) == 's');
}

std::string date_part(char code, size_t length, std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  if (code == 'y') return fmt::format("{:04}", int{date.year()}).substr(length > 2 ? 0 : 2);
  if (length <= 2) return fmt::format("{:0{}}", code == 'd' ? unsigned{date.day()} : unsigned{date.month()}, length);
  const std::tm parts{.tm_mon = static_cast<int>(unsigned{date.month()}) - 1,
                      .tm_wday = static_cast<int>(std::chrono::weekday(day).c_encoding())};
  const std::string name = code == 'd' ? fmt::format("{:%A}", parts) : fmt::format("{:%B}", parts);
  if (code == 'm' && length == 5) return name.substr(0, 1);
  return length == 3 ? name.substr(0, 3) : name;
}

// `days` count from the start of 1900, which spreadsheets take for a leap year, or of 1904.
void fill_date(FormatTokens tokens, double days, bool counts_from_1904) {
  using std::chrono::year;
  const auto places = static_cast<int>(std::min<int64_t>(std::ranges::count(tokens, '0', &FormatToken::code), 3));
  const int64_t per_second = std::llround(std::pow(10, places));
  const int64_t ticks = std::llround(days * 86400 * static_cast<double>(per_second));
  const int64_t seconds = ticks / per_second;
  const std::chrono::sys_days start = counts_from_1904 ? year(1904) / 1 / 1 : year(1899) / 12 / (days < 60 ? 31 : 30);
  const std::map<char, int64_t> elapsed = {{'h', seconds / 3600}, {'m', seconds / 60}, {'s', seconds}};
  const int64_t hour = elapsed.at('h') % 24;
  const bool twelve_hours = index_of_code(tokens, kHalfOfDay) < tokens.size();
  std::vector<FormatToken> written(tokens.begin(), tokens.end());
  for (size_t i = 0; i < tokens.size(); ++i) {
    auto& [code, text] = tokens[i];
    const auto padded = [width = std::min<size_t>(text.size(), 2)](int64_t n) {
      return fmt::format("{:0{}}", n, width);
    };
    if (code == kElapsed) {
      text = padded(elapsed.at(text[0]));
    } else if (code == 'h') {
      text = padded(twelve_hours ? ((hour + 11) % 12) + 1 : hour);
    } else if (code == 's' || (code == 'm' && text.size() <= 2 && means_minutes(written, i))) {
      text = padded(elapsed.at(code) % 60);
    } else if (code == kHalfOfDay) {
      text = split(text, "/").at(hour / 12);
    } else if (is_one_of(tokens[i], "ymd")) {
      text = date_part(code, text.size(), start + std::chrono::days(seconds / 86400));
    }
  }
  fill_whole(tokens, places > 0 ? std::to_string(ticks % per_second) : "");
}

}  // namespace

std::optional<double> days_of(const char* iso) {
  std::tm parts{.tm_mday = 31, .tm_mon = 11, .tm_year = -1};
  const char* after_date = strptime(iso, "%F", &parts);
  if (strptime(after_date != nullptr ? after_date : iso, after_date != nullptr ? "T%T" : "%T", &parts) == nullptr &&
      after_date == nullptr) {
    return {};
  }
  constexpr double kStartOf1970 = 25569;
  const double days = kStartOf1970 + (static_cast<double>(timegm(&parts)) / 86400);
  return after_date != nullptr ? days : days - std::floor(days);
}

NumberFormat::NumberFormat(std::string_view code) : sections_(1) {
  constexpr size_t kLongestCode = 255;  // as in Excel
  code = code.empty() ? "General" : code.substr(0, kLongestCode);
  while (!code.empty()) {
    const Token token = take_token(code);
    if (token.code == ';') {
      sections_.emplace_back();
    } else if (token.code == '[') {
      add_bracket(token.text);
    } else {
      sections_.back().tokens.push_back(token);
    }
  }
}

// A currency, a condition or an elapsed time. Colours and languages show nothing.
void NumberFormat::add_bracket(std::string_view inside) {
  Section& section = sections_.back();
  const std::string lower = lower_case(inside);
  if (inside.starts_with('$')) {
    section.tokens.push_back({0, std::string(inside.substr(0, inside.find('-')).substr(1))});
  } else if (const size_t number = inside.find_first_not_of("<=>"); number > 0 && number < inside.size()) {
    section.comparison = inside.substr(0, number);
    section.bound = parse_number(inside.substr(number)).value_or(0);
  } else if (!lower.empty() && lower.find_first_not_of("hms") == std::string::npos) {
    section.tokens.push_back({kElapsed, lower});
  }
}

std::string_view NumberFormat::built_in(int number) {
  static const std::map<int, std::string_view> codes = {{1, "0"},
                                                        {2, "0.00"},
                                                        {3, "#,##0"},
                                                        {4, "#,##0.00"},
                                                        {5, "$#,##0;($#,##0)"},
                                                        {6, "$#,##0;($#,##0)"},
                                                        {7, "$#,##0.00;($#,##0.00)"},
                                                        {8, "$#,##0.00;($#,##0.00)"},
                                                        {9, "0%"},
                                                        {10, "0.00%"},
                                                        {11, "0.00E+00"},
                                                        {12, "# ?/?"},
                                                        {13, "# ?\?/??"},
                                                        {14, "m/d/yyyy"},
                                                        {15, "d-mmm-yy"},
                                                        {16, "d-mmm"},
                                                        {17, "mmm-yy"},
                                                        {18, "h:mm AM/PM"},
                                                        {19, "h:mm:ss AM/PM"},
                                                        {20, "h:mm"},
                                                        {21, "h:mm:ss"},
                                                        {22, "m/d/yyyy h:mm"},
                                                        {37, "#,##0;(#,##0)"},
                                                        {38, "#,##0;(#,##0)"},
                                                        {39, "#,##0.00;(#,##0.00)"},
                                                        {40, "#,##0.00;(#,##0.00)"},
                                                        {41, "#,##0;(#,##0);-"},
                                                        {42, "$ #,##0;$ (#,##0);$ -"},
                                                        {43, "#,##0.00;(#,##0.00);-"},
                                                        {44, "$ #,##0.00;$ (#,##0.00);$ -"},
                                                        {45, "mm:ss"},
                                                        {46, "[h]:mm:ss"},
                                                        {47, "mm:ss.0"},
                                                        {48, "##0.0E+0"}};
  const auto entry = codes.find(number);
  return entry == codes.end() ? "" : entry->second;
}

std::string NumberFormat::show(double value, bool counts_from_1904) const {
  // Without conditions, the sections are for positive numbers, negative ones and 0. One with @ is for text.
  const bool last_is_text = std::ranges::count(sections_.back().tokens, '@', &Token::code) > 0;
  const size_t count = std::clamp<size_t>(sections_.size() - (last_is_text ? 1 : 0), 1, 3);
  const auto holds = [&](size_t i) {
    const auto& [tokens, comparison, bound] = sections_[i];
    if (comparison.empty()) return i == 0 ? value > 0 || (value == 0 && count == 2) : value < 0;
    const char found = value < bound ? '<' : '>';
    return comparison.find(value == bound ? '=' : found) != std::string::npos;
  };
  size_t chosen = 0;
  while (chosen + 1 < count && !holds(chosen)) ++chosen;
  const Section& section = sections_[chosen];
  const bool only_negative =
      section.comparison.empty() ? chosen == 1 : section.comparison[0] == '<' && section.bound <= 0;

  std::vector<Token> tokens = section.tokens;
  bool is_zero = false;
  if (std::ranges::none_of(tokens, [](const Token& token) { return is_one_of(token, "ymdhs["); })) {
    fill_number(tokens, std::abs(value));
    is_zero = std::ranges::none_of(tokens, [](const Token& token) {
      return token.code != 0 && token.text.find_first_of("123456789") != std::string::npos;
    });
  } else if (constexpr double kYear10000 = 2958466; std::abs(value) < kYear10000) {
    fill_date(tokens, std::abs(value), counts_from_1904);
  } else {
    tokens = {{0, general_text(std::abs(value))}};
  }
  std::string text = value < 0 && !only_negative && !is_zero ? "-" : "";
  for (const Token& token : tokens) text += token.text;
  return text;
}

std::string NumberFormat::show(const std::string& text) const {
  const std::vector<Token>& tokens = sections_.back().tokens;
  if (sections_.size() < 4 && std::ranges::count(tokens, '@', &Token::code) == 0) return text;
  std::string shown;
  for (const Token& token : tokens) shown += token.code == '@' ? text : token.text;
  return shown;
}

}  // namespace detr
