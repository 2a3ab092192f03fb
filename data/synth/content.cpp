#include "data/synth/content.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

namespace detr::synth {
namespace {

constexpr auto kWords = std::to_array<std::string_view>({"age",
                                                         "total",
                                                         "mean",
                                                         "rate",
                                                         "income",
                                                         "patients",
                                                         "group",
                                                         "control",
                                                         "net",
                                                         "assets",
                                                         "revenue",
                                                         "cost",
                                                         "of",
                                                         "and",
                                                         "in",
                                                         "per",
                                                         "other",
                                                         "sample",
                                                         "treatment",
                                                         "baseline",
                                                         "follow-up",
                                                         "score",
                                                         "level",
                                                         "operating",
                                                         "expenses",
                                                         "interest",
                                                         "tax",
                                                         "cash",
                                                         "shares",
                                                         "protein",
                                                         "gene",
                                                         "method",
                                                         "model",
                                                         "region",
                                                         "weight",
                                                         "length",
                                                         "duration",
                                                         "frequency",
                                                         "ratio",
                                                         "change",
                                                         "number",
                                                         "type",
                                                         "risk",
                                                         "male",
                                                         "female",
                                                         "deferred",
                                                         "current",
                                                         "long-term",
                                                         "adjusted",
                                                         "estimated",
                                                         "response",
                                                         "exposure",
                                                         "dose",
                                                         "site",
                                                         "value",
                                                         "equity",
                                                         "loss",
                                                         "for",
                                                         "with",
                                                         "annual",
                                                         "inventory",
                                                         "quality",
                                                         "yield",
                                                         "temperature",
                                                         "concentration",
                                                         "depreciation",
                                                         "characteristics",
                                                         "liabilities",
                                                         "distribution"});
constexpr auto kUnits = std::to_array<std::string_view>({"(%)", "(n)", "(mm)", "(SD)", "(95% CI)", "(years)", "($)"});
constexpr auto kAnswers = std::to_array<std::string_view>({"Yes", "No", "NA", "+", "-", "High", "Low", "None"});

enum class Kind : uint8_t { kCount, kDecimal, kShare, kMoney, kInterval, kProbability, kCode, kAnswer, kLabel, kProse };

struct Column {
  Kind kind;
  Align align;
  double magnitude;
  int decimals;
  double blanks;
};

std::string phrase(Random& random, int fewest, int most) {
  std::string text(random.pick(kWords));
  text[0] += 'A' - 'a';
  for (int count = random.integer(fewest, most); count > 1; --count) text += fmt::format(" {}", random.pick(kWords));
  return text;
}

std::string with_commas(double value) {
  std::string digits = fmt::format("{:.0f}", value);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return digits;
}

std::string value_text(const Column& column, Random& random) {
  const double value = column.magnitude * std::exp(random.uniform(-2, 1));
  const double share = random.uniform(0, 100);
  switch (column.kind) {
    case Kind::kCount:
      return fmt::format("{:.0f}", value);
    case Kind::kDecimal:
      return fmt::format("{:.{}f}", share < 15 ? -value : value, column.decimals);
    case Kind::kShare:
      return fmt::format("{:.0f} ({:.1f}{})", value, share, column.decimals == 1 ? "%" : "");
    case Kind::kMoney:
      if (share < 15) return "(" + with_commas(100 * value) + ")";
      return (share < 40 ? "$ " : "") + with_commas(100 * value);
    case Kind::kInterval:
      return fmt::format("{:.1f} ({:.1f}-{:.1f})", share, 0.7 * share, 1.4 * share);
    case Kind::kProbability:
      return share < 25 ? "<0.001" : fmt::format("{:.3f}", (share - 25) / 75);
    case Kind::kCode:
      return fmt::format("{:c}{:c}{:.0f}", 'A' + static_cast<int>(share / 4), random.integer('A', 'Z'), 10 * value);
    case Kind::kAnswer:
      return std::string(random.pick(kAnswers));
    case Kind::kLabel:
      return phrase(random, 1, share < 10 ? 7 : 3);
    case Kind::kProse:
      return phrase(random, 2, 14);
  }
  return {};
}

std::vector<Column> invent_columns(Random& random) {
  constexpr std::array kCounts = {2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 5, 6, 6, 7, 7, 8, 9, 10};
  const int count = random.pick(kCounts);
  const bool accounts = random.chance(0.25);
  const bool alike = accounts || random.chance(0.4);
  const Align align = accounts ? Align::kRight : static_cast<Align>(random.integer(0, 2));
  const double blanks = random.chance(0.3) ? random.uniform(0.05, 0.4) : 0;
  // Only a narrow table has room for wide columns.
  const Kind widest = count <= 5 ? Kind::kProse : Kind::kAnswer;

  std::vector<Column> columns = {{random.chance(0.85) ? Kind::kLabel : Kind::kCode, Align::kLeft, 100, 0, 0}};
  while (std::ssize(columns) < count) {
    Kind kind = accounts ? Kind::kMoney : static_cast<Kind>(random.integer(0, static_cast<int>(widest)));
    if (alike && columns.size() > 1) kind = columns.back().kind;
    if (count > 6 && kind == Kind::kInterval) kind = Kind::kDecimal;
    columns.push_back({kind, kind >= Kind::kLabel ? Align::kLeft : align, std::exp(random.uniform(1, 6)),
                       random.integer(1, 3), blanks});
  }
  return columns;
}

std::string heading(Random& random) {
  if (random.chance(0.12)) return std::to_string(random.integer(1995, 2025));
  const std::string text = phrase(random, 1, random.chance(0.3) ? 4 : 2);
  return random.chance(0.25) ? fmt::format("{} {}", text, random.pick(kUnits)) : text;
}

// One row of headings, under an optional row of groups. A heading outside every group spans both rows.
void add_header(Content& table, const std::vector<Column>& columns, Random& random) {
  if (random.chance(0.04)) return;
  const bool grouped = table.columns >= 3 && random.chance(0.4);
  table.rows = table.header_rows = grouped ? 2 : 1;
  std::vector<bool> in_group(table.columns);
  const int group_size = random.integer(2, std::clamp(table.columns - 1, 2, 4));
  for (int first = 1 + ((table.columns - 1) % group_size); grouped && first < table.columns; first += group_size) {
    table.cells.push_back({0, first, heading(random), Align::kCentre, Role::kHeader, 1, group_size});
    std::fill_n(in_group.begin() + first, group_size, true);
  }
  const bool blank_corner = random.chance(0.3);
  for (int column = blank_corner ? 1 : 0; column < table.columns; ++column) {
    const int row = in_group[column] ? 1 : 0;
    table.cells.push_back(
        {row, column, heading(random), columns[column].align, Role::kHeader, table.header_rows - row});
  }
}

// Rows that share one label in the first column, if there are several.
void add_rows(Content& table, const std::vector<Column>& columns, Cell label, Random& random) {
  label.text = label.role == Role::kTotal ? "Total" : value_text(columns[0], random);
  table.cells.push_back(label);
  for (int i = 0; i < label.rows; ++i, ++table.rows) {
    const bool keep_all = table.rows <= table.header_rows + 1;
    for (int column = 1; column < table.columns; ++column) {
      if (column > 1 && !keep_all && random.chance(columns[column].blanks)) continue;
      table.cells.push_back(
          {table.rows, column, value_text(columns[column], random), columns[column].align, label.role});
    }
  }
}

void add_body(Content& table, const std::vector<Column>& columns, Random& random) {
  const int end = table.rows + static_cast<int>(std::exp(random.uniform(0.8, 3.4)));
  const bool sections = end > 6 && random.chance(0.3);
  const bool shared_labels = !sections && table.columns > 2 && random.chance(0.15);
  const bool indented = sections && random.chance(0.6);
  for (int left_in_section = 0; table.rows < end; --left_in_section) {
    if (sections && left_in_section == 0) {
      table.cells.push_back({table.rows++, 0, phrase(random, 1, 3), Align::kLeft, Role::kSection, 1, table.columns});
      left_in_section = random.integer(2, 6);
    }
    add_rows(table, columns,
             {.row = table.rows, .rows = shared_labels ? random.integer(1, 4) : 1, .indented = indented}, random);
  }
  if (random.chance(0.2)) add_rows(table, columns, {.row = table.rows, .role = Role::kTotal}, random);
}

}  // namespace

Content invent_content(Random& random) {
  const std::vector<Column> columns = invent_columns(random);
  Content table{.columns = static_cast<int>(columns.size())};
  add_header(table, columns, random);
  add_body(table, columns, random);
  std::ranges::sort(table.cells, {}, [](const Cell& cell) { return std::pair(cell.row, cell.column); });
  if (random.chance(0.7)) {
    table.caption = fmt::format("Table {}: ", random.integer(1, 9));
    table.caption += phrase(random, 3, 22) + ".";
  }
  if (random.chance(0.5)) table.footnote = phrase(random, 4, 40) + ".";
  return table;
}

}  // namespace detr::synth
