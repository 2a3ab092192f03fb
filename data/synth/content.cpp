#include "data/synth/content.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "data/synth/texts.h"

namespace detr::synth {
namespace {

// What a kind's tables are like. All but the counts are shares of them.
struct Shape {
  int fewest_columns, most_columns, most_rows;
  double groups, sections, shared_labels, alike, blanks, total, merges;
};

constexpr std::array<Shape, kKindNames.size()> kShapes = {{
    {2, 10, 30, 0.4, 0.3, 0.15, 0.4, 0.3, 0.1, 0.0},    // article
    {2, 7, 30, 0.4, 0.4, 0.0, 1.0, 0.3, 0.7, 0.0},      // accounts
    {3, 13, 55, 0.65, 0.45, 0.1, 0.7, 0.15, 0.3, 0.0},  // statistics
    {2, 9, 24, 0.45, 0.2, 0.35, 0.5, 0.4, 0.3, 0.35},   // office
    {1, 5, 11, 0.12, 0.15, 0.25, 0.0, 0.25, 0.0, 0.2},  // prose
    {3, 7, 12, 0.0, 0.06, 0.0, 0.0, 0.1, 0.0, 0.0},     // invoice
    {4, 9, 12, 0.1, 0.15, 0.0, 1.0, 0.6, 0.0, 0.9},     // timetable
    {2, 10, 28, 0.15, 0.0, 0.08, 0.3, 0.45, 0.2, 0.1},  // spreadsheet
    {1, 9, 30, 0.0, 0.0, 0.0, 0.25, 0.15, 0.05, 0.0},   // plain
    {12, 42, 16, 0.3, 0.1, 0.05, 0.75, 0.25, 0.1, 0.0}  // wide
}};

struct Column {
  ValueFormat format;
  Align align;
  double blanks;
};

int skewed_low(Random& random, double fewest, double most) {
  return static_cast<int>(std::exp(random.uniform(std::log(fewest), std::log(most + 1))));
}

class Inventor {
 public:
  Inventor(const Style& style, Random& random)
      : style_(style), shape_(kShapes.at(static_cast<size_t>(style.kind))), random_(random) {}

  Content run() && {
    add_columns();
    if (!random_.chance(is(Kind::kPlain) || is(Kind::kProse) ? 0.14 : 0.05)) add_header();
    add_body();
    if (is(Kind::kInvoice)) add_sums();
    if (style_.is_grid() && random_.chance(shape_.merges)) {
      for (int tries = random_.integer(1, 7); tries > 0; --tries) merge_some_cells();
    }
    std::ranges::sort(table_.cells, {}, [](const Cell& cell) { return std::pair(cell.row, cell.column); });
    add_surroundings();
    return std::move(table_);
  }

 private:
  [[nodiscard]] bool is(Kind kind) const { return style_.kind == kind; }

  Value up_to(Value last) { return static_cast<Value>(random_.integer(0, static_cast<int>(last))); }

  Value any_value(int column) {
    if (is(Kind::kProse) && (column > 0 || random_.chance(0.3)) && random_.chance(0.75))
      return random_.chance(0.25) ? Value::kList : Value::kProse;
    if (is(Kind::kTimetable)) return column == 0 || random_.chance(0.25) ? Value::kTime : Value::kLabel;
    if (column == 0 && random_.chance(0.75)) return Value::kLabel;
    if (column == 0) return random_.pick(std::array{Value::kCode, Value::kCount, Value::kDate});
    return any_later_value(column);
  }

  Value any_later_value(int column) {
    if (is(Kind::kAccounts) || (is(Kind::kInvoice) && column + 2 >= table_.columns)) return Value::kMoney;
    if (is(Kind::kInvoice)) return column == 1 && random_.chance(0.5) ? Value::kProse : up_to(Value::kCode);
    if (is(Kind::kStatistics)) return up_to(Value::kPercent);
    if (table_.columns > 7) return up_to(is(Kind::kWide) ? Value::kAnswer : Value::kDate);
    if (random_.chance(0.2)) return Value::kLabel;
    return up_to(table_.columns <= 5 && !is(Kind::kPlain) ? Value::kProse : Value::kLabel);
  }

  void add_columns() {
    table_.columns = std::max(skewed_low(random_, shape_.fewest_columns, shape_.most_columns),
                              skewed_low(random_, shape_.fewest_columns, is(Kind::kWide) ? 12 : shape_.most_columns));
    const bool alike = random_.chance(shape_.alike);
    const bool right = is(Kind::kAccounts) || ((is(Kind::kStatistics) || is(Kind::kInvoice)) && random_.chance(0.7));
    const Align figures = right ? Align::kRight : static_cast<Align>(random_.integer(0, 2));
    const Align texts = !right && random_.chance(0.25) ? figures : Align::kLeft;
    const bool mixed = !right && random_.chance(0.12);
    const double blanks = random_.chance(shape_.blanks) ? random_.uniform(0.03, 0.5) : 0;
    for (int i = 0; i < table_.columns; ++i) {
      ValueFormat format = invent_format(any_value(i), random_);
      if (alike && i > 1) format = columns_[i > 2 ? i - 2 : 1].format;
      if (is(Kind::kWide)) format.magnitude = std::min(format.magnitude, 60.0);
      Align align = i == 0 || format.value >= Value::kLabel ? texts : figures;
      if (mixed) align = static_cast<Align>(random_.integer(0, 2));
      columns_.push_back({format, align, i == 0 ? 0 : blanks});
    }
  }

  // Headings for the columns [first, end) from `row` down. One that is in no group reaches down to the body.
  void add_headings(int row, int first, int end) {
    const int left = table_.header_rows - row;
    const int most = std::max(end - first - (row > 0 || random_.chance(0.75) ? 1 : 0), 2);
    const int usual = left > 2 && random_.chance(0.5) ? end - first : random_.integer(2, std::min(most, 3 * left));
    const bool regular = random_.chance(0.65);
    const int loose = regular && random_.chance(0.75) ? (end - first) % usual : 0;
    for (int column = first; column < end;) {
      int size = regular ? usual : random_.integer(1, usual + 1);
      if (left == 1 || column < first + loose || column + size > end) size = 1;
      if (size == 1) {
        add_heading(row, column);
      } else {
        table_.cells.push_back({row, column, heading(random_, 2 + size), group_align_, Role::kHeader, 1, size});
        add_headings(row + 1, column, column + size);
      }
      column += size;
    }
  }

  void add_heading(int row, int column) {
    std::string text = heading(random_, heading_words_);
    if (years_ > 0 && column > 0) text = std::to_string(years_ + column);
    if (is(Kind::kWide) && !turned_ && heading_words_ == 1 && column > 0) text.resize(std::min<size_t>(text.size(), 4));
    const Align align = centred_headings_ ? Align::kCentre : columns_[column].align;
    table_.cells.push_back({.row = row,
                            .column = column,
                            .text = text,
                            .align = column == 0 && !style_.is_grid() ? columns_[0].align : align,
                            .role = Role::kHeader,
                            .rows = table_.header_rows - row,
                            .turned = turned_ && column > 0});
  }

  void add_header() {
    table_.header_rows = table_.columns >= 3 && random_.chance(shape_.groups) ? 2 : 1;
    if (table_.header_rows == 2 && table_.columns >= 5 && random_.chance(0.3)) table_.header_rows = 3;
    table_.rows = table_.header_rows;
    group_align_ = random_.chance(0.15) && style_.row_rules != RowRules::kNone ? Align::kLeft : Align::kCentre;
    centred_headings_ = random_.chance(style_.is_grid() ? 0.55 : 0.25);
    turned_ = table_.columns > 5 && random_.chance(is(Kind::kWide) ? 0.12 : 0.03);
    years_ = random_.chance(0.12) ? random_.integer(1980, 2015) : 0;
    heading_words_ = random_.chance(is(Kind::kWide) ? 0.7 : 0.2) ? 1 : 4;
    if (!turned_ && (is(Kind::kStatistics) || is(Kind::kOffice)) && random_.chance(0.3)) heading_words_ = 9;
    const int stubs = table_.columns > 4 && random_.chance(0.2) ? 2 : 1;
    const bool blank_corner = table_.columns > 1 && random_.chance(is(Kind::kPlain) ? 0.1 : 0.25);
    for (int column = blank_corner ? 1 : 0; column < stubs; ++column) add_heading(0, column);
    if (table_.columns > stubs) add_headings(0, stubs, table_.columns);
  }

  // The cells of the next row from column `first` on.
  void add_values(int first, Role role) {
    const bool keep_all = table_.rows <= table_.header_rows;
    const int kept = random_.integer(first, std::max(table_.columns - 1, first));
    for (int i = first; i < table_.columns; ++i) {
      const Column& column = columns_[i];
      const bool lacking = i != kept && !keep_all && random_.chance(column.blanks);
      if (lacking && missing_.empty()) continue;
      table_.cells.push_back(
          {table_.rows, i, lacking ? missing_ : value_text(column.format, random_), column.align, role});
    }
    ++table_.rows;
  }

  // `count` rows that share a label in `column`, and perhaps others in the next.
  void add_rows(int column, int count, int shared_columns, int indent) {
    const bool merged = !style_.is_grid() || !labels_unmerged_;
    table_.cells.push_back({table_.rows, column, value_text(columns_[column].format, random_), columns_[column].align,
                            Role::kBody, merged ? count : 1, 1, indent});
    while (count > 0) {
      const int part = column + 1 < shared_columns ? random_.integer(1, count) : 1;
      if (column + 1 < shared_columns) {
        add_rows(column + 1, part, shared_columns, 0);
      } else {
        add_values(column + 1, Role::kBody);
      }
      count -= part;
    }
  }

  void add_total(int shared_columns) {
    const int width = style_.is_grid() && shared_columns > 0 ? shared_columns + 1 : 1;
    table_.cells.push_back({table_.rows, 0, "Total", columns_[0].align, Role::kTotal, 1, width});
    add_values(width, Role::kTotal);
  }

  std::string sign_for_missing() {
    return random_.chance(is(Kind::kStatistics) ? 0.8 : 0.3) ? random_.pick(std::array{"-", "—", "...", "n/a", "0"})
                                                             : "";
  }

  void add_body() {
    const int end = table_.rows + (random_.chance(0.04) ? 1 : skewed_low(random_, 2.5, shape_.most_rows));
    const bool sections = end > 6 && table_.columns > 1 && random_.chance(shape_.sections);
    int shared_columns = !sections && table_.columns > 2 && random_.chance(shape_.shared_labels) ? 1 : 0;
    if (shared_columns == 1 && table_.columns > 4 && random_.chance(0.25)) shared_columns = 2;
    const int indent = sections && random_.chance(0.55) ? 1 : 0;
    const bool nested = !style_.is_grid() && style_.kind <= Kind::kStatistics && random_.chance(0.25);
    const Align section_align = random_.chance(0.2) ? Align::kCentre : Align::kLeft;
    const int usual_share = random_.chance(0.5) ? random_.integer(2, 4) : 0;
    labels_unmerged_ = random_.chance(0.25);
    missing_ = sign_for_missing();
    for (int left_in_section = 0; table_.rows < end; --left_in_section) {
      if (sections && left_in_section == 0) {
        table_.cells.push_back(
            {table_.rows++, 0, phrase(random_, 1, 4), section_align, Role::kSection, 1, table_.columns});
        left_in_section = random_.integer(2, 8);
      }
      const int share = usual_share > 0 ? usual_share : random_.integer(1, 5);
      add_rows(0, shared_columns > 0 ? share : 1, shared_columns, indent + (nested && random_.chance(0.5) ? 1 : 0));
    }
    if (table_.columns > shared_columns + 1 && random_.chance(shape_.total)) add_total(shared_columns);
  }

  // An invoice's last rows. The slots to their left are empty, unless a missing rule merges them.
  void add_sums() {
    const int last = table_.columns - 1;
    const int first = style_.is_grid() && random_.chance(0.5) ? 0 : last - 1;
    for (int count = random_.integer(1, 4); count > 0; --count, ++table_.rows) {
      const Role role = count == 1 ? Role::kTotal : Role::kBody;
      const Align align = first == 0 ? Align::kRight : columns_[first].align;
      table_.cells.push_back({table_.rows, first, phrase(random_, 1, 2), align, role, 1, last - first});
      table_.cells.push_back(
          {table_.rows, last, value_text(columns_[last].format, random_), columns_[last].align, role});
    }
  }

  void merge_some_cells() {
    const size_t index = random_.integer(0, static_cast<int>(table_.cells.size()) - 1);
    Cell merged = table_.cells[index];
    if (merged.role != Role::kBody) return;
    merged.rows = std::min(random_.chance(0.5) ? 1 : random_.integer(2, 3), table_.rows - merged.row);
    merged.columns = merged.rows > 1 && random_.chance(0.85) ? 1 : random_.integer(2, 4);
    merged.columns = std::min(merged.columns, table_.columns - merged.column);
    if (merged.columns > 1 && random_.chance(0.7)) merged.align = Align::kCentre;
    const auto is_covered = [&](const Cell& cell) {
      return cell.row < merged.row_end() && cell.row_end() > merged.row && cell.column < merged.column_end() &&
             cell.column_end() > merged.column;
    };
    const auto resists = [&](const Cell& cell) { return is_covered(cell) && cell.rows * cell.columns > 1; };
    if (std::ranges::any_of(table_.cells, resists)) return;
    std::erase_if(table_.cells, is_covered);
    table_.cells.push_back(merged);
  }

  void add_surroundings() {
    const double often = style_.kind <= Kind::kProse ? 1 : 0.45;
    if (random_.chance(0.7 * often)) {
      if (random_.chance(0.7))
        table_.caption = fmt::format("Table {}{}", random_.integer(1, 20), random_.chance(0.2) ? "\n" : ". ");
      table_.caption += phrase(random_, 1, random_.chance(0.5) ? 7 : 45);
    }
    if (!random_.chance(0.55 * often)) return;
    for (int notes = random_.integer(1, 3); notes > 0; --notes) {
      table_.footnote += random_.pick(std::array{"Source: ", "Note: ", "* ", "(1) ", "", ""});
      table_.footnote += phrase(random_, 2, random_.chance(0.5) ? 8 : 40) + ".\n";
    }
  }

  const Style& style_;
  const Shape& shape_;
  Random& random_;
  Content table_;
  std::vector<Column> columns_;
  std::string missing_;  // stands for a value that is lacking
  Align group_align_ = Align::kCentre;
  bool centred_headings_ = false, turned_ = false, labels_unmerged_ = false;
  int years_ = 0, heading_words_ = 0;
};

bool has_text_in_every_line(const Content& table) {
  std::set<int> rows;
  std::set<int> columns;
  for (const Cell& cell : table.cells) {
    if (cell.rows == 1) rows.insert(cell.row);
    if (cell.columns == 1) columns.insert(cell.column);
  }
  return std::ssize(rows) == table.rows && std::ssize(columns) == table.columns;
}

}  // namespace

Content invent_content(const Style& style, Random& random) {
  for (;;) {
    Content table = Inventor(style, random).run();
    if (has_text_in_every_line(table) && table.cells.size() > 1) return table;
  }
}

}  // namespace detr::synth
