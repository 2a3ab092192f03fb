// The first sheet of a workbook, as a spreadsheet shows it.
#include <zip.h>

#include <cmath>
#include <map>
#include <pugixml.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "tables/formats/formats.h"
#include "tables/formats/number_format.h"
#include "tables/formats/xlsx.h"

namespace detr {
namespace {

using std::literals::operator""sv;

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

// For each style, its number format. The last is for cells of no known style.
std::vector<NumberFormat> number_formats(const WorkbookFile& book) {
  constexpr size_t kMostStyles = 65490;  // as in Excel
  std::map<int, std::string_view> codes;
  const pugi::xml_document styles = book.part("xl/styles.xml");
  for (const pugi::xml_node format : elements_named(element_named(styles.document_element(), "numFmts"), "numFmt")) {
    codes[format.attribute("numFmtId").as_int()] = format.attribute("formatCode").value();
  }
  std::vector<NumberFormat> formats;
  for (const pugi::xml_node style : elements_named(element_named(styles.document_element(), "cellXfs"), "xf")) {
    const int number = style.attribute("numFmtId").as_int();
    if (formats.size() == kMostStyles) book.refuse("it has too many styles");
    formats.emplace_back(codes.contains(number) ? codes[number] : NumberFormat::built_in(number));
  }
  formats.emplace_back("");
  return formats;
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

// The name of its part.
std::string first_sheet(const WorkbookFile& book, const pugi::xml_document& workbook, const fs::path& file) {
  std::vector<pugi::xml_node> sheets = elements_named(element_named(workbook.document_element(), "sheets"), "sheet");
  std::erase_if(sheets, [](pugi::xml_node own) { return own.attribute("state").as_string("visible") != "visible"sv; });
  if (sheets.size() > 1) warn("{} holds {} sheets: taking the first.", file.string(), sheets.size());
  const pugi::xml_document links = book.part("xl/_rels/workbook.xml.rels");
  for (const pugi::xml_node link : elements_named(links.document_element(), "Relationship")) {
    if (sheets.empty() || std::string_view(link.attribute("Id").value()) != sheets[0].attribute("r:id").value())
      continue;
    const std::string target = link.attribute("Target").value();
    return target.starts_with('/') ? target.substr(1) : "xl/" + target;
  }
  book.refuse("it has no sheet");
}

// By a cell's name and value, so that one that has been changed is not found.
using PrintedTexts = std::map<std::pair<std::string, std::string>, std::string>;

PrintedTexts printed_texts(const WorkbookFile& book, const std::string& sheet_part) {
  PrintedTexts texts;
  const pugi::xml_document part = book.part(printed_part_of(sheet_part));
  for (const pugi::xml_node slot : elements_named(part.document_element(), "c"))
    texts[{slot.attribute("r").value(), slot.attribute("v").value()}] = rich_text(slot);
  return texts;
}

// What all of a workbook's cells are shown by.
struct CellLooks {
  std::vector<std::string> strings;
  std::vector<NumberFormat> formats;
  bool counts_from_1904;
  PrintedTexts printed;
};

std::string text_in_slot(pugi::xml_node slot, const CellLooks& looks, const WorkbookFile& book) {
  const std::string_view type = slot.attribute("t").as_string("n");
  const pugi::xml_text value = element_named(slot, "v").text();
  const NumberFormat& format = looks.formats[std::min<size_t>(slot.attribute("s").as_uint(), looks.formats.size() - 1)];
  if (type == "inlineStr") return format.show(rich_text(element_named(slot, "is")));
  if (type == "n" && value.empty() && !element_named(slot, "f").empty()) {
    book.refuse(fmt::format("the formula in {} has never been calculated", excerpt(slot.attribute("r").value())));
  }
  if (value.empty()) return {};
  if (type == "s") return value.as_uint() < looks.strings.size() ? format.show(looks.strings[value.as_uint()]) : "";
  if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
  if (const auto printed = looks.printed.find({slot.attribute("r").value(), value.get()});
      printed != looks.printed.end())
    return printed->second;
  if (const auto days = type == "d" ? days_of(value.get()) : std::nullopt) return format.show(*days, false);
  const std::optional<double> number = type == "n" ? parse_number(value.get()) : std::nullopt;
  return number ? format.show(*number, looks.counts_from_1904) : value.get();
}

// Counted from 0, and in order.
std::vector<int> hidden_columns(pugi::xml_node sheet) {
  constexpr int kMostColumns = 16384;
  std::vector<int> hidden;
  for (const pugi::xml_node span : elements_named(element_named(sheet, "cols"), "col")) {
    const int end = span.attribute("hidden").as_bool() ? std::min(span.attribute("max").as_int(), kMostColumns) : 0;
    const int first = std::max(std::max(span.attribute("min").as_int(), 1) - 1, hidden.empty() ? 0 : hidden.back() + 1);
    for (int column = first; column < end; ++column) hidden.push_back(column);
  }
  return hidden;
}

Range less_hidden(Range range, const std::vector<int>& hidden) {
  const auto shown = [&](int end) {
    return end - static_cast<int>(std::ranges::lower_bound(hidden, end) - hidden.begin());
  };
  return {shown(range.first), shown(range.end)};
}

}  // namespace

Table read_workbook(const fs::path& file) {
  const WorkbookFile book(file);
  const pugi::xml_document workbook = book.part("xl/workbook.xml");
  const std::string part = first_sheet(book, workbook, file);
  const pugi::xml_document document = book.part(part);
  const pugi::xml_node sheet = document.document_element();
  if (sheet.empty()) book.refuse("it has no sheet");
  CellLooks looks{{},
                  number_formats(book),
                  element_named(workbook.document_element(), "workbookPr").attribute("date1904").as_bool(),
                  printed_texts(book, part)};
  const pugi::xml_document shared = book.part("xl/sharedStrings.xml");
  for (const pugi::xml_node item : elements_named(shared.document_element(), "si"))
    looks.strings.push_back(rich_text(item));

  std::map<std::pair<int, int>, Cell> by_slot;
  std::vector<int> hidden_rows;
  int row = -1;
  for (const pugi::xml_node line : elements_named(element_named(sheet, "sheetData"), "row")) {
    row = std::clamp(line.attribute("r").as_int(row + 2), 1, 10'000'000) - 1;
    if (line.attribute("hidden").as_bool()) hidden_rows.push_back(row);
    int column = -1;
    for (const pugi::xml_node slot : elements_named(line, "c")) {
      column = slot.attribute("r").empty() ? column + 1 : slot_named(slot.attribute("r").value(), book).second;
      std::string text = single_spaced(text_in_slot(slot, looks, book));
      if (!text.empty()) by_slot[{row, column}] = {{row, row + 1}, {column, column + 1}, std::move(text)};
      check_grid_size(std::ssize(by_slot) / kMostLines, kMostLines, file.string());
    }
  }
  for (const pugi::xml_node merged : elements_named(element_named(sheet, "mergeCells"), "mergeCell")) {
    const std::string_view corners = merged.attribute("ref").value();
    const std::pair first = slot_named(corners.substr(0, corners.find(':')), book);
    const std::pair last = slot_named(corners.substr(corners.find(':') + 1), book);
    by_slot[first].rows = {first.first, last.first + 1};
    by_slot[first].columns = {first.second, last.second + 1};
  }

  std::ranges::sort(hidden_rows);
  const std::vector<int> hidden = hidden_columns(sheet);
  std::vector<Cell> cells;
  for (const auto& [slot, cell] : by_slot) {
    const Cell shown{less_hidden(cell.rows, hidden_rows), less_hidden(cell.columns, hidden), cell.text};
    if (shown.rows.size() > 0 && shown.columns.size() > 0) cells.push_back(shown);
  }
  return without_empty_edges(std::move(cells), file.string());
}

}  // namespace detr
