#include "tables/values/marks.h"

#include <set>

#include "tables/values/pattern.h"

namespace detr::values {
namespace {

using MarkVotes = std::array<int64_t, 2>;  // by DecimalMark

MarkVotes votes_in(const Column& column) {
  MarkVotes votes{};
  for (const NumberEntry& entry : column.numbers) {
    for (const DecimalMark mark : {kPoint, kComma}) votes.at(mark) += entry.number.needs()[mark] ? 1 : 0;
  }
  return votes;
}

bool has_both_marks(const PrintedNumber& number) {
  return number.likeliest().places > 0 && number.likeliest().thousands != 0;
}

// Whether its last number is the sum of the others.
bool adds_up_with(const Column& column, DecimalMark mark) {
  double sum = 0;
  double last = 0;
  for (const NumberEntry& entry : column.numbers) {
    sum += std::exchange(last, entry.number.figures.at(mark).value_or(Figure()).number);
  }
  return column.numbers.size() > 2 && std::abs(sum - last) < 1e-6;
}

// All that it has, other than such as 1,234, are whole numbers below 1000, and several are above 100.
bool has_whole_hundreds(const Column& column) {
  std::set<std::string_view> hundreds;
  for (const NumberEntry& entry : column.numbers) {
    const PrintedNumber& number = entry.number;
    if (number.is_ambiguous()) continue;
    if (!number.has_only_digits() || number.digits.size() > 3) return false;
    if (number.digits.size() == 3 && number.digits != "100") hundreds.insert(number.digits);
  }
  return hundreds.size() >= 2;
}

// A misread mark, a list such as 1,2, or rows from several countries.
void set_dissenters_aside(Column& column, const Table& table, const MarkVotes& in_table) {
  const MarkVotes votes = votes_in(column);
  const bool is_mixed = votes[kPoint] > 0 && votes[kComma] > 0;
  const bool may_be_list =
      marks_proved_by(column).none() &&
      std::ranges::any_of(column.numbers, [](const NumberEntry& entry) { return entry.number.has_only_digits(); });
  column.keep_as_text(
      [&](const NumberEntry& entry) {
        const Marks needs = entry.number.needs();
        if (needs.none()) return is_mixed && entry.number.is_ambiguous();
        const auto [own, other] = needs[kPoint] ? std::pair(kPoint, kComma) : std::pair(kComma, kPoint);
        if (is_mixed) return !has_both_marks(entry.number) && votes.at(own) < 3 * votes.at(other);
        return may_be_list && in_table.at(own) < in_table.at(other);
      },
      table, "the table has both points and commas before decimals");
}

// 1.234 and 5,678 in a column with no other fraction: one is more likely misread or mistyped than a thousand times
// smaller.
bool mixes_thousands_marks(const Column& column) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(column.numbers, holds, &NumberEntry::number); };
  const auto has = [&](char mark) {
    return any([&](const PrintedNumber& number) { return number.digits.find(mark) != std::string::npos; });
  };
  return has('.') && has(',') &&
         !any([](const PrintedNumber& number) { return !number.is_ambiguous() && number.likeliest().places > 0; });
}

void set_mixed_thousands_aside(Column& column, const Table& table) {
  if (!mixes_thousands_marks(column)) return;
  const MarkVotes votes = votes_in(column);
  column.keep_as_text(
      [&](const NumberEntry& entry) {
        const bool has_point = entry.number.digits.find('.') != std::string::npos;
        return entry.number.is_ambiguous() && votes.at(has_point ? kComma : kPoint) == 0;
      },
      table, "its column has both points and commas before three digits");
}

// 415 320 may be two cells that were read as one.
void set_pairs_aside(std::vector<Column>& columns, const Table& table) {
  const auto is_spaced = [](const NumberEntry& entry) { return entry.number.likeliest().thousands == ' '; };
  int64_t spaced = 0;
  int64_t others = 0;
  for (const Column& column : columns) {
    for (const NumberEntry& entry : column.numbers) {
      const Figure figure = entry.number.likeliest();
      spaced += is_spaced(entry) ? 1 : 0;
      others += !is_spaced(entry) && figure.thousands != 0 && !entry.number.is_ambiguous() ? 1 : 0;
    }
  }
  static const Pattern pair(R"([\d.,]+ [\d.,]+)");
  for (Column& column : columns) {
    const auto pairs = std::ranges::count_if(column.texts, [](const Entry& entry) { return pair.matches(entry.text); });
    column.keep_as_text(
        [&](const NumberEntry& entry) {
          const PrintedNumber& number = entry.number;
          const bool is_lone =
              spaced == 1 && number.is_bare() && number.digits.find(' ') == 3 && !has_both_marks(number);
          return is_spaced(entry) && (others > spaced || is_lone || 4 * pairs >= spaced);
        },
        table, "it may be two numbers");
  }
}

}  // namespace

void set_odd_marks_aside(std::vector<Column>& columns, const Table& table) {
  MarkVotes in_table{};
  for (const Column& column : columns)
    std::ranges::transform(in_table, votes_in(column), in_table.begin(), std::plus());
  for (Column& column : columns) {
    set_dissenters_aside(column, table, in_table);
    set_mixed_thousands_aside(column, table);
  }
  set_pairs_aside(columns, table);
}

Marks marks_shown_by(const Column& column) {
  Marks marks;
  if (mixes_thousands_marks(column)) return marks.set();
  for (const NumberEntry& entry : column.numbers) marks |= entry.number.needs();
  if (marks.any()) return marks;
  marks.set(kPoint, adds_up_with(column, kPoint)).set(kComma, adds_up_with(column, kComma));
  return marks.all() ? Marks() : marks;
}

Marks marks_proved_by(const Column& column) {
  Marks marks;
  for (const NumberEntry& entry : column.numbers) {
    if (entry.number.is_surely_a_quantity()) marks |= entry.number.needs();
  }
  return marks;
}

Marks marks_proved_by(std::span<const Word> words) {
  constexpr size_t kLongestWord = 30;
  static const Pattern in_sentence(R"(\(?(.*?\d[.,]\d.*?)[).,;:]*)");
  Marks marks;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& text = words[i].text;
    if (text.size() > kLongestWord || !has_digit(text) || text.find_first_of(".,") == std::string::npos) continue;
    const std::vector<std::string> parts = in_sentence.groups(plain_form(text));
    if (parts.empty()) continue;
    const std::string_view next = i + 1 < words.size() ? std::string_view(words[i + 1].text) : "";
    const std::optional<PrintedNumber> number =
        parse_printed_number(parts[0] + (next.starts_with('%') || next.starts_with("€") ? "%" : ""));
    // In prose a dash is no sure sign, and letters are no sure currency.
    if (number && number->sign == Sign::kNone && !number->has_lettered_currency && number->is_surely_a_quantity())
      marks |= number->needs();
  }
  return marks;
}

Marks marks_hinted_by(std::span<const Column> columns) {
  Marks marks;
  int ambiguous = 0;
  for (const Column& column : columns) {
    if (!has_whole_hundreds(column)) continue;
    for (const NumberEntry& entry : column.numbers) {
      if (!entry.number.is_ambiguous()) continue;
      marks.set(entry.number.digits.find(',') == std::string::npos ? kComma : kPoint);
      ++ambiguous;
    }
  }
  return ambiguous >= 2 ? marks : Marks();
}

}  // namespace detr::values
