// A spreadsheet's number formats, such as #,##0.00 and d mmm yyyy, as ECMA-376 part 1, 18.8.31, has them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

// A date such as 2024-01-31 or 2024-01-31T09:30:00, as the days since the start of 1900.
std::optional<double> days_of(const char* iso);

class NumberFormat {
 public:
  explicit NumberFormat(std::string_view code);

  // The code of a format that workbooks name by its number alone, as it is in the United States.
  static std::string_view built_in(int number);

  // Padding is not exact: each run of spaces stands for any.
  [[nodiscard]] std::string show(double value, bool counts_from_1904) const;
  [[nodiscard]] std::string show(const std::string& text) const;

  struct Token {
    char code;  // such as '0', '%' or 'y'; 0 for a text that is shown as it is
    std::string text;
  };

 private:
  struct Section {
    std::vector<Token> tokens;
    std::string comparison;  // of a condition such as [>=100]
    double bound = 0;
  };

  void add_bracket(std::string_view inside);

  std::vector<Section> sections_;
};

}  // namespace detr
