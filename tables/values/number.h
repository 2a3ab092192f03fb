// One text as a number, in each way that it can be read.
#pragma once

#include <array>
#include <optional>

#include "tables/values/locales.h"

namespace detr::values {

// What a footnote's mark after a number or a date can be, as a regular expression.
inline constexpr std::string_view kFootnoteMark =
    R"((?: ?(?:[*∗†‡§¶]+|[⁽⁾⁰¹²³⁴-⁹ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬ-ᵂ],?|\[[a-z1-9]\]|\([a-z1-9*]\))){0,6})";

struct Figure {
  double number = 0;
  double unit = 1;  // of its last digit
  int places = 0;
  char thousands = 0;  // the mark between its groups of digits, if it has any
};

enum class Sign : uint8_t { kNone, kPlus, kMinus, kTrailingMinus, kBrackets, kTriangle };

struct PrintedNumber {
  std::array<std::optional<Figure>, 2> figures;  // by DecimalMark; it has one at least
  std::string before, digits, exponent, after, footnote;
  Sign sign = Sign::kNone;
  bool is_percentage = false, has_currency = false, has_lettered_currency = false;

  // The decimal mark that it needs. None if it can be read with either.
  [[nodiscard]] Marks needs() const;
  [[nodiscard]] bool is_ambiguous() const;

  // With a decimal point, if it can be read so.
  [[nodiscard]] Figure likeliest() const;

  // It has no sign, unit or exponent, as a code or a section's number has none.
  [[nodiscard]] bool is_bare() const;
  [[nodiscard]] bool has_only_digits() const;

  // Its decimal mark cannot be that of a version, a time or a list.
  [[nodiscard]] bool is_surely_a_quantity() const;

  // A spreadsheet's code that shows it as it was printed, but with the spreadsheet's own marks.
  [[nodiscard]] std::string format(const Figure& figure) const;
};

// Of a text in plain_form.
std::optional<PrintedNumber> parse_printed_number(const std::string& text);

}  // namespace detr::values
