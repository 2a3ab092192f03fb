#include "tables/values/codes.h"

#include <set>

#include "tables/values/names.h"
#include "tables/values/pattern.h"

namespace detr::values {
namespace {

constexpr size_t kShortestSerial = 4;
constexpr size_t kPostcode = 5;
constexpr size_t kLocalPhoneNumber = 7;
constexpr size_t kAccountNumber = 10;

bool is_bare_entry(const NumberEntry& entry) { return entry.number.is_bare(); }
bool is_bare_integer(const NumberEntry& entry) { return entry.number.is_bare() && entry.number.has_only_digits(); }

// As 4711, 612 345 678, 12.345.678 and +4930123456 could.
bool could_be_code(const NumberEntry& entry) {
  static const Pattern shape(R"(\+?[\d .]+)");
  return shape.matches(entry.number.before + entry.number.digits + entry.number.exponent + entry.number.after);
}

size_t count_texts(const Column& column, const Pattern& pattern) {
  return std::ranges::count_if(column.texts, [&](const Entry& entry) { return pattern.matches(entry.text); });
}

bool all_numbers_match(const Column& column, const Pattern& pattern) {
  return std::ranges::all_of(column.numbers, [&](const NumberEntry& entry) { return pattern.matches(entry.text); });
}

bool heading_says_codes(const Column& column) {
  static const Pattern time(R"((?:1?\d|2[0-4])\.[0-5]\d)");
  const auto is_long = [&](const NumberEntry& entry) {
    const PrintedNumber& number = entry.number;
    const bool is_as_first = number.digits.size() == column.numbers[0].number.digits.size();
    return could_be_code(entry) && number.likeliest().places == 0 &&
           number.digits.size() >= (is_as_first ? kShortestSerial : kLocalPhoneNumber);
  };
  return names_a_code(column.heading) || names_an_outline(column.heading) || names_a_date(column.heading) ||
         (may_name_a_code(column.heading) && std::ranges::all_of(column.numbers, is_long)) ||
         (names_a_time(column.heading) && all_numbers_match(column, time));
}

// In a table of names and their values. A row such as "Telephone 450" of a list of costs is none.
bool label_says_code(const NumberEntry& entry) {
  if (!could_be_code(entry) || has_digit(entry.label)) return false;
  if (names_a_code(entry.label) || names_an_outline(entry.label)) return true;
  return entry.number.likeliest().places == 0 && entry.number.digits.size() >= kLocalPhoneNumber &&
         may_name_a_code(entry.label);
}

// Each is the next after the one before: 1.9, 1.10, 2, 2.1.
bool counts_sections(const Column& column) {
  static const Pattern shape(R"(([1-9]\d?)(?:\.(0|[1-9]\d?))?)");
  std::optional<std::pair<int, int>> last;
  for (const NumberEntry& entry : column.numbers) {
    const std::vector<std::string> parts = shape.groups(entry.text);
    if (parts.empty()) return false;
    const std::pair own(std::stoi(parts[0]), parts[1].empty() ? 0 : std::stoi(parts[1]));
    if (last && own != std::pair(last->first, last->second + 1) && (own.first != last->first + 1 || own.second > 1))
      return false;
    last = own;
  }
  return column.numbers.size() >= 2 && !std::ranges::all_of(column.numbers, is_bare_integer);
}

// Some of its texts, such as 1.2.3, 1,2,5 or 09.30, show what its 1.2 is.
bool has_outline_or_list(const Column& column) {
  static const Pattern shape(
      R"([vV]?\d\d?(?:\.\d\d?){2,}\.?|[vV]\d+\.\d+|\d\d?(?:, ?\d\d?){2,}|\d\d?, \d\d?|0\d\.\d\d)");
  static const Pattern address(R"((?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|1?\d?\d))");
  if (std::ranges::any_of(column.numbers, [](const NumberEntry& entry) { return entry.number.is_surely_a_quantity(); }))
    return false;
  return count_texts(column, shape) > 0 || count_texts(column, address) > 0 || all_numbers_match(column, address);
}

// Numbers that stand among such as 007, A-113 or 15-64, or are few among names.
void set_those_among_codes_aside(Column& column, const Table& table) {
  static const Pattern padded(R"(0\d+|\d{16,})");
  static const Pattern code(R"((?=.*\d)(?:[\p{L}\d]+(?:[-/_ ][\p{L}\d]+)*))");
  static const Pattern phrase(R"(.*(?:\p{L}{2} | \p{L}{2}).*)");
  std::set<std::string_view> names;
  size_t codes = 0;
  for (const Entry& entry : column.texts) {
    if (entry.row == 0) continue;
    if (entry.text.size() > 3 && !has_digit(entry.text)) names.insert(entry.text);
    if (code.matches(entry.text) && !phrase.matches(entry.text)) ++codes;
  }
  const size_t numbers = column.numbers.size();
  const size_t integers = std::ranges::count_if(column.numbers, is_bare_integer);
  const size_t padded_ones = count_texts(column, padded);
  const bool are_few = names.size() > 2 * numbers;
  if (column.index == 0 && (are_few || padded_ones >= numbers)) {
    column.keep_as_text(could_be_code, table);
  } else if (2 * integers >= numbers && (padded_ones > 0 || 2 * codes >= integers || are_few)) {
    column.keep_as_text(is_bare_integer, table);
  }
}

void set_long_integers_aside(Column& column, const Table& table, bool table_has_thousands) {
  std::set<size_t> lengths;
  for (const NumberEntry& entry : column.numbers)
    lengths.insert(is_bare_integer(entry) ? entry.number.digits.size() : 0);
  const bool are_quantities = lengths.size() > 2 && !lengths.contains(0) && *lengths.begin() < kAccountNumber;
  const auto is_long = [&](const NumberEntry& entry) {
    static const Pattern phone(R"(\+\d{8,}|\+\d{1,3}(?: \d{3}){3,})");
    return phone.matches(entry.text) ||
           (!are_quantities && is_bare_integer(entry) && entry.number.digits.size() >= kAccountNumber);
  };
  column.keep_as_text(is_long, table);
  const auto is_round = [](const NumberEntry& entry) { return entry.number.digits.ends_with("00"); };
  if (lengths.size() != 1 || column.numbers.size() < 3 || std::ranges::all_of(column.numbers, is_round)) return;
  if (*lengths.begin() >= (table_has_thousands ? kPostcode : kLocalPhoneNumber))
    column.keep_as_text(is_bare_integer, table, "figures of one length with no thousands marks may be codes");
}

// 10³ is a power, and 12 (5) a count and its share, where it is not the odd one in its column.
void set_powers_aside(Column& column, const Table& table) {
  static const Pattern with_digits(R"([⁰¹²³⁴-⁹ⁿᵏˣ\d])");
  const auto is_marked = [](const NumberEntry& entry) {
    return !entry.number.footnote.empty() && with_digits.occurs_in(entry.number.footnote) &&
           !entry.number.has_currency && (entry.number.has_only_digits() || has_digit(entry.number.footnote));
  };
  const bool are_many = 2 * std::ranges::count_if(column.numbers, is_marked) > std::ssize(column.numbers);
  column.keep_as_text(
      [&](const NumberEntry& entry) {
        return is_marked(entry) && (are_many || entry.number.digits == "10" || entry.number.digits == "2");
      },
      table);
}

// TOP 10, PHP 7.4 and R12 are no sums of money.
void set_false_currencies_aside(Column& column, const Table& table) {
  static const Pattern unmistakable(R"(USD|EUR|GBP|JPY|CHF|CNY|INR|Rs|Rp|kr|\p{Sc}|[^\x00-\x7F])");
  const auto is_named = [](const NumberEntry& entry) { return entry.number.has_lettered_currency; };
  const auto is_money = [&](const NumberEntry& entry) {
    const Figure figure = entry.number.likeliest();
    return is_named(entry) && (figure.places >= 2 || figure.thousands != 0 || entry.number.before.empty() ||
                               unmistakable.occurs_in(entry.number.before));
  };
  if (std::ranges::none_of(column.numbers, is_money)) column.keep_as_text(is_named, table);
}

}  // namespace

void set_codes_aside(std::vector<Column>& columns, const Table& table) {
  const bool has_thousands = std::ranges::any_of(columns, [](const Column& column) {
    return std::ranges::any_of(column.numbers, [](const NumberEntry& entry) {
      return entry.number.likeliest().thousands != 0 && !entry.number.is_ambiguous();
    });
  });
  for (Column& column : columns) {
    if (column.numbers.empty()) continue;
    const Column* next = &column == &columns.back() ? nullptr : &column + 1;
    const bool leads_titles = next != nullptr && next->texts.size() > next->numbers.size();
    const bool has_quantity = std::ranges::any_of(column.numbers, [](const NumberEntry& entry) {
      return !could_be_code(entry) && entry.number.is_surely_a_quantity() && !entry.number.has_lettered_currency;
    });
    if (!has_quantity && heading_says_codes(column)) column.keep_as_text(could_be_code, table);
    if (has_outline_or_list(column) || ((column.index == 0 || leads_titles) && counts_sections(column)))
      column.keep_as_text(is_bare_entry, table);
    set_those_among_codes_aside(column, table);
    column.keep_as_text(label_says_code, table);
    set_long_integers_aside(column, table, has_thousands);
    set_powers_aside(column, table);
    set_false_currencies_aside(column, table);
  }
}

}  // namespace detr::values
