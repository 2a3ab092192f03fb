#include "tables/formats/xlsx.h"

#include <fmt/format.h>
#include <zip.h>

#include <list>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"
#include "data/words/words.h"
#include "tables/formats/number_format.h"

namespace detr {
namespace {

constexpr std::string_view kXmlStart = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";
constexpr std::string_view kSchemas = "http://schemas.openxmlformats.org";
constexpr size_t kMostLettersInACell = 32767;  // Excel's

constexpr size_t kMostNumberFormats = 200;
constexpr size_t kFirstOwnFormat = 164;

// Style 1 is text that wraps, and 2 the same in bold. Those of values follow.
constexpr size_t kFirstValueStyle = 3;
constexpr std::string_view kStyles =
    R"(<numFmts count="{}">{}</numFmts>)"
    R"(<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>)"
    R"(<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>)"
    R"(<fills count="2"><fill><patternFill patternType="none"/></fill>)"
    R"(<fill><patternFill patternType="gray125"/></fill></fills>)"
    R"(<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>)"
    R"(<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>)"
    R"(<cellXfs count="{}"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>)"
    R"(<xf numFmtId="49" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyAlignment="1">)"
    R"(<alignment vertical="top" wrapText="1"/></xf>)"
    R"(<xf numFmtId="49" fontId="1" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" applyFont="1" )"
    R"(applyAlignment="1"><alignment vertical="top" wrapText="1"/></xf>{}</cellXfs>)"
    R"(<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>)";

std::string spreadsheet_part(std::string_view root, std::string_view content) {
  return fmt::format(
      R"({0}<{1} xmlns="{2}/spreadsheetml/2006/main" xmlns:r="{2}/officeDocument/2006/relationships">{3}</{1}>)",
      kXmlStart, root, kSchemas, content);
}

std::string relationship(size_t id, std::string_view type, std::string_view target) {
  return fmt::format(R"(<Relationship Id="rId{}" Type="{}/officeDocument/2006/relationships/{}" Target="{}"/>)", id,
                     kSchemas, type, target);
}

std::string relationships(std::string_view content) {
  return fmt::format(R"({}<Relationships xmlns="{}/package/2006/relationships">{}</Relationships>)", kXmlStart,
                     kSchemas, content);
}

std::string content_type(std::string_view part, std::string_view kind) {
  return fmt::format(
      R"(<Override PartName="/xl/{}" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"/>)",
      part, kind);
}

std::string slot_name(int row, int column) {
  std::string letters;
  for (++column; column > 0; column = (column - 1) / 26)
    letters.insert(0, 1, static_cast<char>('A' + ((column - 1) % 26)));
  return letters + std::to_string(row + 1);
}

// A spreadsheet reads _xHHHH_ as that character, which is also the only way to write those that XML forbids.
std::string sheet_text(std::u32string_view codes) {
  std::string text;
  for (size_t i = 0; i < codes.size(); ++i) {
    const char32_t code = codes[i];
    const bool looks_escaped = codes.substr(i).starts_with(U"_x") && i + 6 < codes.size() && codes[i + 6] == '_';
    const bool forbidden = (code < ' ' && code != '\n' && code != '\t') || code == 0xFFFE || code == 0xFFFF;
    text += looks_escaped || forbidden ? fmt::format("_x{:04X}_", static_cast<uint32_t>(code))
                                       : html_escaped(utf8_of({&code, 1}));
  }
  return text;
}

std::string text_element(const Cell& cell, const std::string& slot, std::u32string_view codes) {
  return fmt::format(R"(<c r="{}" s="{}" t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>)", slot,
                     cell.column_header || cell.projected_row_header ? 2 : 1, sheet_text(codes));
}

std::string worksheet_of(const Table& table, std::span<const size_t> widths, std::span<const std::string> rows,
                         const std::string& merged) {
  std::string sheet;
  if (const int header = table.header_rows(); header > 0 && header < table.rows()) {
    sheet += fmt::format(R"(<sheetViews><sheetView workbookViewId="0"><pane ySplit="{}" topLeftCell="{}" )"
                         R"(activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>)",
                         header, slot_name(header, 0));
  }
  for (size_t i = 0; i < widths.size(); ++i) {
    sheet += fmt::format(R"({0}<col min="{1}" max="{1}" width="{2}" customWidth="1"/>{3})", i == 0 ? "<cols>" : "",
                         i + 1, widths[i] + 2, i + 1 == widths.size() ? "</cols>" : "");
  }
  sheet += "<sheetData>";
  for (size_t i = 0; i < rows.size(); ++i) sheet += fmt::format(R"(<row r="{}">{}</row>)", i + 1, rows[i]);
  sheet += "</sheetData>";
  return spreadsheet_part("worksheet", merged.empty() ? sheet : sheet + "<mergeCells>" + merged + "</mergeCells>");
}

// Parts are kept until the archive is closed, since libzip reads them only then.
class Archive {
 public:
  Archive() : buffer_(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free) {
    zip_source_keep(buffer_.get());
    zip_.reset(zip_open_from_source(buffer_.get(), ZIP_TRUNCATE, nullptr));
  }

  void add(const std::string& name, std::string content) {
    constexpr time_t kFixedTime = 946'728'000;  // so that the same tables give the same bytes
    const std::string& kept = parts_.emplace_back(std::move(content));
    const int64_t index =
        zip_file_add(zip_.get(), name.c_str(), zip_source_buffer(zip_.get(), kept.data(), kept.size(), 0), 0);
    if (index < 0 || zip_file_set_mtime(zip_.get(), index, kFixedTime, 0) != 0) throw std::bad_alloc();
  }

  std::string bytes() && {
    zip_set_archive_comment(zip_.get(), kWorkbookMark.data(), kWorkbookMark.size());
    zip_stat_t status;
    if (zip_close(zip_.release()) != 0 || zip_source_stat(buffer_.get(), &status) != 0) throw std::bad_alloc();
    std::string all(status.size, '\0');
    zip_source_open(buffer_.get());
    zip_source_read(buffer_.get(), all.data(), all.size());
    zip_source_close(buffer_.get());
    return all;
  }

 private:
  std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> buffer_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
  std::list<std::string> parts_;
};

}  // namespace

std::string Workbook::value_element(const CellValue& value, const std::string& text, const std::string& slot,
                                    Sheet& sheet) {
  constexpr double kFirstOfMarch1900 = 61;  // before which spreadsheets differ, or have no dates
  const auto* date = std::get_if<std::string>(&value.content);
  const double number = date != nullptr ? days_of(date->c_str()).value_or(0) : std::get<double>(value.content);
  if (!std::isfinite(number) || (date != nullptr && number < kFirstOfMarch1900)) return "";
  size_t format = std::ranges::find(formats_, value.format) - formats_.begin();
  if (format == formats_.size() && (value.format.empty() || format == kMostNumberFormats)) {
    format = date != nullptr ? 1 : 0;
  } else if (format == formats_.size()) {
    formats_.push_back(value.format);
  }
  if (NumberFormat(formats_[format]).show(number, false) != text) {
    sheet.printed += fmt::format(R"(<c r="{}" v="{}"><t>{}</t></c>)", slot, number, sheet_text(code_points(text)));
  }
  return fmt::format(R"(<c r="{}" s="{}"><v>{}</v></c>)", slot, kFirstValueStyle + format, number);
}

std::string Workbook::styles() const {
  std::string formats;
  std::string styles;
  for (size_t i = 0; i < formats_.size(); ++i) {
    formats +=
        fmt::format(R"(<numFmt numFmtId="{}" formatCode="{}"/>)", kFirstOwnFormat + i, html_escaped(formats_[i]));
    styles += fmt::format(R"(<xf numFmtId="{}" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1" )"
                          R"(applyAlignment="1"><alignment vertical="top"/></xf>)",
                          kFirstOwnFormat + i);
  }
  return spreadsheet_part("styleSheet",
                          fmt::format(kStyles, formats_.size(), formats, kFirstValueStyle + formats_.size(), styles));
}

void Workbook::add(std::string name, const Table& table, const std::string& source) {
  Sheet sheet{std::move(name)};
  constexpr size_t kWidestColumn = 50;
  std::vector<size_t> widths(table.columns(), 6);
  std::vector<std::string> rows(table.rows());
  std::string merged;
  for (const Cell& cell : table.cells()) {
    const std::u32string codes = code_points(cell.text);
    const std::string slot = slot_name(cell.rows.first, cell.columns.first);
    if (codes.size() > kMostLettersInACell) {
      throw InputError("{}: cell {} has {} characters, and a spreadsheet's holds {}.\nChoose another --format.", source,
                       slot, codes.size(), kMostLettersInACell);
    }
    if (cell.columns.size() == 1)
      widths[cell.columns.first] = std::clamp(codes.size(), widths[cell.columns.first], kWidestColumn);
    if (cell.rows.size() * cell.columns.size() > 1) {
      merged += fmt::format(R"(<mergeCell ref="{}:{}"/>)", slot, slot_name(cell.rows.end - 1, cell.columns.end - 1));
    }
    if (codes.empty()) continue;
    const std::string value = cell.value ? value_element(*cell.value, cell.text, slot, sheet) : "";
    rows[cell.rows.first] += value.empty() ? text_element(cell, slot, codes) : value;
  }
  sheet.content = worksheet_of(table, widths, rows, merged);
  sheets_.push_back(std::move(sheet));
}

std::string Workbook::bytes() && {
  if (sheets_.empty()) add("No tables", {}, "");  // a workbook must have one
  Archive archive;
  std::string types = content_type("workbook.xml", "sheet.main") + content_type("styles.xml", "styles");
  std::string list;
  std::string links = relationship(sheets_.size() + 1, "styles", "styles.xml");
  for (size_t i = 1; i <= sheets_.size(); ++i) {
    const std::string part = fmt::format("worksheets/sheet{}.xml", i);
    types += content_type(part, "worksheet");
    list += fmt::format(R"(<sheet name="{0}" sheetId="{1}" r:id="rId{1}"/>)", sheets_[i - 1].name, i);
    links += relationship(i, "worksheet", part);
  }
  archive.add("[Content_Types].xml",
              fmt::format(R"({}<Types xmlns="{}/package/2006/content-types">)"
                          R"(<Default Extension="xml" ContentType="application/xml"/>)"
                          R"(<Default Extension="rels" )"
                          R"(ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>)",
                          kXmlStart, kSchemas, types));
  archive.add("_rels/.rels", relationships(relationship(1, "officeDocument", "xl/workbook.xml")));
  archive.add("xl/workbook.xml",
              spreadsheet_part("workbook", "<bookViews><workbookView/></bookViews><sheets>" + list + "</sheets>"));
  archive.add("xl/_rels/workbook.xml.rels", relationships(links));
  archive.add("xl/styles.xml", styles());
  for (size_t i = 1; i <= sheets_.size(); ++i) {
    const std::string part = fmt::format("xl/worksheets/sheet{}.xml", i);
    auto& [name, content, printed] = sheets_[i - 1];
    archive.add(part, std::move(content));
    if (!printed.empty())
      archive.add(printed_part_of(part), fmt::format("{}<printed>{}</printed>", kXmlStart, printed));
  }
  return std::move(archive).bytes();
}

}  // namespace detr
