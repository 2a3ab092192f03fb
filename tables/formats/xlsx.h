// Writes Office Open XML workbooks. A cell is a text, a number or a date, and never a formula.
#pragma once

#include "tables/tables.h"

namespace detr {

// A spreadsheet shows 1.234,5 with its own country's marks. So this part, which it ignores, has each value's printed
// text where a spreadsheet in the United States would show another. It is beside its sheet's part.
inline std::string printed_part_of(const std::string& sheet_part) { return sheet_part + ".printed.xml"; }

class Workbook {
 public:
  [[nodiscard]] size_t sheets() const { return sheets_.size(); }

  // `name` must be plain text. `source` is for errors.
  void add(std::string name, const Table& table, const std::string& source);

  std::string bytes() &&;

 private:
  struct Sheet {
    std::string name, content, printed;
  };

  // Empty if a spreadsheet cannot hold it.
  std::string value_element(const CellValue& value, const std::string& text, const std::string& slot, Sheet& sheet);
  [[nodiscard]] std::string styles() const;

  std::vector<Sheet> sheets_;
  std::vector<std::string> formats_ = {"General", "yyyy-mm-dd"};  // each has a style
};

}  // namespace detr
