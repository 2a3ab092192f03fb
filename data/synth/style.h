// The kinds of table that can be rendered, and the look that a table of each kind may have.
#pragma once

#include <array>
#include <opencv2/core/types.hpp>
#include <optional>
#include <string_view>

#include "base/random.h"

namespace detr::synth {

enum class Kind : uint8_t {
  kArticle,
  kAccounts,
  kStatistics,
  kOffice,
  kProse,
  kInvoice,
  kTimetable,
  kSheet,
  kPlain,
  kWide
};

inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"article", "accounts", "statistics", "office", "prose", "invoice", "timetable", "spreadsheet", "plain", "wide"});

enum class Align : uint8_t { kLeft, kCentre, kRight };  // or top, middle and bottom

// kMajor: above, below and under the header, as journals set tables. kGroups: also round sections and totals.
enum class RowRules : uint8_t { kNone, kHeader, kMajor, kGroups, kAll };
enum class ColumnRules : uint8_t { kNone, kStub, kAll };

enum class Widths : uint8_t { kNatural, kSpread, kEqual, kUneven };

using Fill = std::optional<cv::Scalar>;

// Lengths are in units of the font's size, which is in pixels.
struct Style {
  Kind kind;
  double size, squeeze, leading;
  double x_padding, y_padding, header_padding, section_gap;
  double page_width;
  Widths widths;
  Align body_level, header_level;  // where text lies in a cell that is taller than it
  bool bold_header, bold_stub, hanging, leaders;

  RowRules row_rules;
  ColumnRules column_rules;
  bool framed, dashed, heavy;
  cv::Scalar rule_colour;

  Fill body, stripe, header, stub, section, highlight;
  int stripe_rows;
  bool striped_columns;

  // Then a cell is merged exactly where a rule is missing.
  [[nodiscard]] bool is_grid() const { return row_rules == RowRules::kAll && column_rules == ColumnRules::kAll; }
};

Style invent_style(Kind kind, Random& random);

}  // namespace detr::synth
