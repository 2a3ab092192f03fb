#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/annotations/html_file.h"
#include "tables/formats/formats.h"

namespace detr {
namespace {

std::string rows_of(const Table& table, int first, int end, std::string_view section, std::string_view tag) {
  if (first == end) return "";
  std::string html = fmt::format("<{}>\n", section);
  for (int row = first; row < end; ++row) {
    html += "<tr>";
    for (int column = 0; column < table.columns(); ++column) {
      const Cell& cell = table.at(row, column);
      if (cell.rows.first != row || cell.columns.first != column) continue;
      const auto span = [](const char* name, int size) {
        return size > 1 ? fmt::format(" {}=\"{}\"", name, size) : "";
      };
      html += fmt::format("<{0}{1}{2}>{3}</{0}>", tag, span("rowspan", cell.rows.size()),
                          span("colspan", cell.columns.size()), html_escaped(cell.text));
    }
    html += "</tr>\n";
  }
  return html + fmt::format("</{}>\n", section);
}

bool is_cell(HtmlElement element) { return element.name() == "td" || element.name() == "th"; }
bool is_section(HtmlElement element) {
  return element.name() == "thead" || element.name() == "tbody" || element.name() == "tfoot";
}

struct Row {
  std::vector<HtmlElement> cells;
  bool in_head = false;
};

// Cells outside any <tr> make a row, as in Table Transformer's own HTML. A <tfoot> goes last wherever it is written.
void collect_rows(HtmlElement parent, std::vector<Row>& rows, std::vector<Row>& footer) {
  bool in_loose_row = false;
  for (const HtmlElement part : parent.find(
           [](HtmlElement element) { return is_section(element) || is_cell(element) || element.name() == "tr"; })) {
    if (is_section(part)) {
      const size_t before = rows.size();
      collect_rows(part, part.name() == "tfoot" ? footer : rows, footer);
      for (size_t i = before; i < rows.size(); ++i) rows[i].in_head = part.name() == "thead";
    } else if (is_cell(part)) {
      (in_loose_row ? rows.back() : rows.emplace_back()).cells.push_back(part);
    } else {
      // A row that was never closed may hold the next.
      const size_t before = rows.size();
      collect_rows(part, rows, footer);
      if (rows.size() == before) rows.emplace_back();
    }
    in_loose_row = is_cell(part);
  }
}

// As browsers read it: the leading digits, and 1 if there are none.
int64_t span_of(HtmlElement cell, const char* name) {
  constexpr double kHuge = 1e15;
  const std::string text(trimmed(cell.attribute(name)));
  const std::string digits = text.substr(0, std::min<size_t>(text.find_first_not_of("0123456789"), 100));
  return static_cast<int64_t>(std::min(parse_number(digits).value_or(1), kHuge));
}

}  // namespace

std::string to_html(const Table& table) {
  const int header = table.header_rows();
  return "<table>\n" + rows_of(table, 0, header, "thead", "th") + rows_of(table, header, table.rows(), "tbody", "td") +
         "</table>\n";
}

Table from_html(std::string_view text, const std::string& file) {
  const HtmlFile html(text, file);
  const std::vector<HtmlElement> tables =
      html.root().find([](HtmlElement element) { return element.name() == "table"; });
  if (tables.size() > 1) warn("{} holds {} tables: taking the first.", file, tables.size());
  std::vector<Row> rows;
  std::vector<Row> footer;
  collect_rows(tables.empty() ? html.root() : tables[0], rows, footer);
  rows.insert(rows.end(), footer.begin(), footer.end());
  if (tables.empty() && rows.empty()) throw InputError("{}: expected a <table>, found none.", file);
  check_grid_size(std::ssize(rows), 0, file);

  const auto row_count = static_cast<int>(rows.size());
  std::vector<int> taken_until(kMostLines + 1);  // for each column, the first row that no cell above reaches
  std::vector<Cell> cells;
  for (int row = 0; row < row_count; ++row) {
    int column = 0;
    for (const HtmlElement element : rows[row].cells) {
      while (taken_until[column] > row) ++column;
      const int64_t down = span_of(element, "rowspan");
      const int64_t across = std::max<int64_t>(span_of(element, "colspan"), 1);
      check_grid_size(down > kMostLines ? down : row + 1, column + across, fmt::format("{}:{}", file, element.line()));
      Cell cell{{row, down == 0 ? row_count : std::min(row + static_cast<int>(down), row_count)},
                {column, column},
                element.text()};
      // It stops short of a cell that reaches down into its way.
      while (cell.columns.size() < across && taken_until[column] <= row) {
        taken_until[column] = cell.rows.end;
        cell.columns.end = ++column;
      }
      cell.column_header = element.name() == "th" || rows[row].in_head;
      cells.push_back(std::move(cell));
    }
  }
  return {std::move(cells), file};
}

}  // namespace detr
