// The first sheet of a workbook, with its numbers about as a spreadsheet shows them.
#include <zip.h>

#include <chrono>
#include <cmath>
#include <map>
#include <pugixml.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "tables/formats/formats.h"

namespace detr {
namespace {

class WorkbookFile {
 public:
  explicit WorkbookFile(const fs::path& file)
      : name_(file.string()), zip_(is_file(file) ? zip_open(file.c_str(), ZIP_RDONLY, nullptr) : nullptr, zip_discard) {
    if (!zip_) refuse("it is missing, locked, cut off or of another kind");
  }

  // Empty if there is none.
  [[nodiscard]] pugi::xml_document part(const std::string& name) const {
    pugi::xml_document document;
    zip_stat_t status;
    if (zip_stat(zip_.get(), name.c_str(), 0, &status) != 0) return document;
    if (status.size > kLargestSmallFile) refuse(name + " is too large for one table");
    std::string text(status.size, '\0');
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member(zip_fopen_index(zip_.get(), status.index, 0),
                                                                   zip_fclose);
    if (!member || zip_fread(member.get(), text.data(), text.size()) != std::ssize(text) ||
        !document.load_buffer(text.data(), text.size(), pugi::parse_default | pugi::parse_ws_pcdata_single)) {
      refuse(name + " is damaged");
    }
    return document;
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    throw InputError("{}: cannot read this workbook: {}.\nSave it again as .xlsx, or as CSV.", name_, fault);
  }

 private:
  std::string name_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_;
};

// Some programs give their elements a prefix.
std::vector<pugi::xml_node> elements_named(pugi::xml_node parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node child : parent.children()) {
    const std::string_view own = child.name();
    if (own.substr(own.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

pugi::xml_node element_named(pugi::xml_node parent, std::string_view name) {
  const std::vector<pugi::xml_node> found = elements_named(parent, name);
  return found.empty() ? pugi::xml_node() : found[0];
}

std::string rich_text(pugi::xml_node node) {
  std::string text = element_named(node, "t").child_value();
  for (const pugi::xml_node run : elements_named(node, "r")) text += element_named(run, "t").child_value();
  for (size_t at = 0; (at = text.find("_x", at)) != std::string::npos; ++at) {
    if (text.find_first_not_of("0123456789ABCDEFabcdef", at + 2) != at + 6 || text[at + 6] != '_') continue;
    const auto code = static_cast<char32_t>(std::stoul(text.substr(at + 2, 4), nullptr, 16));
    text.replace(at, 7, utf8_of({&code, 1}));
  }
  return text;
}

// For each style, its number format.
std::vector<std::string> number_formats(const WorkbookFile& book) {
  std::map<int, std::string> codes = {{1, "0"},          {2, "0.00"},          {3, "#,##0"},        {4, "#,##0.00"},
                                      {9, "0%"},         {10, "0.00%"},        {14, "yyyy"},        {15, "yyyy"},
                                      {16, "yyyy"},      {17, "yyyy"},         {22, "yyyy"},        {37, "#,##0;(0)"},
                                      {38, "#,##0;(0)"}, {39, "#,##0.00;(0)"}, {40, "#,##0.00;(0)"}};
  const pugi::xml_document styles = book.part("xl/styles.xml");
  for (const pugi::xml_node format : elements_named(element_named(styles.document_element(), "numFmts"), "numFmt")) {
    codes[format.attribute("numFmtId").as_int()] = format.attribute("formatCode").value();
  }
  std::vector<std::string> formats;
  for (const pugi::xml_node style : elements_named(element_named(styles.document_element(), "cellXfs"), "xf")) {
    formats.push_back(codes[style.attribute("numFmtId").as_int()]);
  }
  return formats;
}

// Decimals, thousands, percentages and brackets are kept. A date becomes 2024-01-31.
std::string shown_number(double value, std::string_view format) {
  const auto has = [&](std::string_view part) { return format.find(part) != std::string_view::npos; };
  if (has("yy") && value >= 1 && value < 1e6) {
    using namespace std::chrono;  // NOLINT(google-build-using-namespace)
    const year_month_day date(sys_days(1899y / 12 / 30) + days(static_cast<int>(value)));
    return fmt::format("{}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  }
  if (!has("#0") && !has("0.0") && format != "0" && format != "0%") return fmt::format("{:.15g}", value);
  const std::string_view decimals = has("0.0") ? format.substr(format.find("0.0") + 2) : "";
  const size_t places = std::min({decimals.find_first_not_of('0'), decimals.size(), size_t{15}});
  const double unit = std::pow(10.0, places);
  std::string text = fmt::format("{:.{}f}", std::round(std::abs(value) * (has("%") ? 100 : 1) * unit) / unit, places);
  for (size_t at = std::min(text.find('.'), text.size()); has("#,#") && at > 3;) text.insert(at -= 3, ",");
  if (has("%")) text += '%';
  if (value >= 0) return text;
  return has(";") && has("(") ? "(" + text + ")" : "-" + text;
}

// Of a name such as B3, counted from 0.
std::pair<int, int> slot_named(std::string_view name, const WorkbookFile& book) {
  const size_t letters = std::min(name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), name.size());
  const double row = parse_number(name.substr(letters)).value_or(0);
  if (letters < 1 || letters > 3 || row < 1 || row > 1e7) book.refuse(fmt::format("\"{}\" is no cell", excerpt(name)));
  int column = 0;
  for (const char letter : name.substr(0, letters)) column = (26 * column) + (letter - 'A' + 1);
  return {static_cast<int>(row) - 1, column - 1};
}

pugi::xml_document first_sheet(const WorkbookFile& book, const fs::path& file) {
  const pugi::xml_document workbook = book.part("xl/workbook.xml");
  const std::vector<pugi::xml_node> sheets =
      elements_named(element_named(workbook.document_element(), "sheets"), "sheet");
  if (sheets.size() > 1) warn("{} holds {} sheets: taking the first.", file.string(), sheets.size());
  const pugi::xml_document links = book.part("xl/_rels/workbook.xml.rels");
  for (const pugi::xml_node link : elements_named(links.document_element(), "Relationship")) {
    if (sheets.empty() || std::string_view(link.attribute("Id").value()) != sheets[0].attribute("r:id").value())
      continue;
    const std::string target = link.attribute("Target").value();
    pugi::xml_document sheet = book.part(target.starts_with('/') ? target.substr(1) : "xl/" + target);
    if (!sheet.document_element().empty()) return sheet;
  }
  book.refuse("it has no sheet");
}

std::string text_in_slot(pugi::xml_node slot, const std::vector<std::string>& strings,
                         const std::vector<std::string>& formats) {
  const std::string_view type = slot.attribute("t").as_string("n");
  const pugi::xml_text value = element_named(slot, "v").text();
  if (type == "inlineStr") return rich_text(element_named(slot, "is"));
  if (type == "s") return value.as_uint() < strings.size() ? strings[value.as_uint()] : "";
  if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
  const std::optional<double> number = type == "n" ? parse_number(value.get()) : std::nullopt;
  const unsigned style = slot.attribute("s").as_uint();
  return number ? shown_number(*number, style < formats.size() ? formats[style] : "") : value.get();
}

}  // namespace

Table read_workbook(const fs::path& file) {
  const WorkbookFile book(file);
  const pugi::xml_document sheet = first_sheet(book, file);
  const pugi::xml_document shared = book.part("xl/sharedStrings.xml");
  std::vector<std::string> strings;
  for (const pugi::xml_node item : elements_named(shared.document_element(), "si")) strings.push_back(rich_text(item));
  const std::vector<std::string> formats = number_formats(book);

  std::map<std::pair<int, int>, Cell> by_slot;
  int row = -1;
  for (const pugi::xml_node line : elements_named(element_named(sheet.document_element(), "sheetData"), "row")) {
    row = std::clamp(line.attribute("r").as_int(row + 2), 1, 10'000'000) - 1;
    int column = -1;
    for (const pugi::xml_node slot : elements_named(line, "c")) {
      column = slot.attribute("r").empty() ? column + 1 : slot_named(slot.attribute("r").value(), book).second;
      std::string text = single_spaced(text_in_slot(slot, strings, formats));
      if (!text.empty()) by_slot[{row, column}] = {{row, row + 1}, {column, column + 1}, std::move(text)};
      check_grid_size(std::ssize(by_slot) / kMostLines, kMostLines, file.string());
    }
  }
  for (const pugi::xml_node merged :
       elements_named(element_named(sheet.document_element(), "mergeCells"), "mergeCell")) {
    const std::string_view corners = merged.attribute("ref").value();
    const std::pair first = slot_named(corners.substr(0, corners.find(':')), book);
    const std::pair last = slot_named(corners.substr(corners.find(':') + 1), book);
    by_slot[first].rows = {first.first, last.first + 1};
    by_slot[first].columns = {first.second, last.second + 1};
  }

  // The table need not begin at A1.
  int left = INT_MAX;
  for (const auto& [slot, cell] : by_slot) left = std::min(left, slot.second);
  std::vector<Cell> cells;
  for (const auto& [slot, cell] : by_slot) {
    const int top = by_slot.begin()->first.first;
    cells.push_back({{cell.rows.first - top, cell.rows.end - top},
                     {cell.columns.first - left, cell.columns.end - left},
                     cell.text});
  }
  return {std::move(cells), file.string()};
}

}  // namespace detr
