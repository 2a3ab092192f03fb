// How countries write numbers and dates, from ICU's data.
#pragma once

#include <bitset>
#include <cstdint>
#include <map>
#include <span>
#include <string>

namespace detr::values {

enum DecimalMark : uint8_t { kPoint, kComma };
enum DateOrder : uint8_t { kDayFirst, kMonthFirst, kYearFirst };

using Marks = std::bitset<2>;   // by DecimalMark
using Orders = std::bitset<3>;  // by DateOrder

// All that some text was seen to use. It settles a question only if it has one answer.
struct Conventions {
  Marks marks;
  std::map<char, Orders> orders;  // by the sign between a date's parts

  [[nodiscard]] Orders orders_with(char separator) const;
  void add(const Conventions& other);
};

// Of a name such as de or en-US. Throws if ICU does not know it.
Conventions conventions_of(const std::string& locale);

struct MonthName {
  int language, month;
  bool is_short;
  uint32_t windows_language;  // by which a spreadsheet's format names it
};

// What a word means in each language that has it, in any case.
std::span<const MonthName> months_named(std::string_view word);

// A currency that is written with letters, such as CHF, zł or R$. Its dots do not count.
bool is_currency_name(std::string name);

}  // namespace detr::values
