// Matching cells' texts, in any script.
#pragma once

#include <unicode/regex.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace detr::values {

// With ASCII for each script's digits, spaces, minus and percent signs, and without marks of direction. A mark that is
// only ever for thousands becomes an apostrophe, and one that is only ever for decimals a middle dot.
std::string plain_form(std::string_view text);

bool has_digit(std::string_view plain);

// As a part of a spreadsheet's format, which shows it as it is.
std::string as_literal(std::string_view text);

// One of ICU's regular expressions.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  [[nodiscard]] bool matches(std::string_view text) const;  // as a whole
  [[nodiscard]] bool occurs_in(std::string_view text) const;

  // What each group took, if the whole text matches. Otherwise it is empty.
  [[nodiscard]] std::vector<std::string> groups(std::string_view text) const;

 private:
  std::unique_ptr<icu::RegexPattern> pattern_;
};

// Throws if ICU has failed, which no input causes.
void require_success(UErrorCode status);

}  // namespace detr::values
