#include "tools/table_output.h"

#include <utility>

namespace detr::cli {
namespace {

const std::map<std::string, TableFormat> kFormats = {{"html", TableFormat::kHtml},
                                                     {"csv", TableFormat::kCsv},
                                                     {"markdown", TableFormat::kMarkdown},
                                                     {"json", TableFormat::kJson},
                                                     {"xlsx", TableFormat::kXlsx}};

// A workbook is no text to print.
TableOutputOptions with_folder(TableOutputOptions options) {
  if (options.format == "xlsx" && options.out.empty()) options.out = ".";
  return options;
}

}  // namespace

TableOutput::TableOutput(const TableOutputOptions& options, bool json, const std::vector<fs::path>& inputs, bool titled)
    : options_(with_folder(options)),
      json_(json),
      format_(kFormats.at(options.format)),
      printed_(json ? TableFormat::kJson : format_),
      document_(printed_, titled),
      names_(options_.out, inputs) {}

void TableOutput::add(std::vector<ExtractedTable> tables) {
  pass_on(options_.join ? joiner_.add(std::move(tables)) : std::move(tables));
}

void TableOutput::close() {
  pass_on(joiner_.finish());
  write_workbook();
  print(document_.finish());
}

void TableOutput::pass_on(std::vector<ExtractedTable> tables) {
  if (json_) print(document_.add(tables));
  for (ExtractedTable& found : tables) {
    if (options_.span_text_once && (format_ == TableFormat::kCsv || format_ == TableFormat::kMarkdown)) {
      found.table = without_spans(found.table);
    }
    if (format_ == TableFormat::kXlsx) {
      if (!workbook_.empty() && workbook_[0].source != found.source) write_workbook();
      workbook_.push_back(std::move(found));
    } else if (!options_.out.empty()) {
      write({&found, 1});
    }
  }
  if (!json_ && options_.out.empty()) print(document_.add(tables));
}

void TableOutput::write(std::span<const ExtractedTable> tables) {
  const fs::path file = names_.next(tables[0].source, options_.format == "markdown" ? ".md" : "." + options_.format);
  write_tables(file, tables, format_);
  if (!json_) print_result(file.string() + '\n');
}

void TableOutput::write_workbook() {
  if (!workbook_.empty()) write(std::exchange(workbook_, {}));
}

void TableOutput::print(const std::string& text) const {
  if (json_ || options_.out.empty()) (printed_ == TableFormat::kJson ? print_json_text : print_result)(text);
}

}  // namespace detr::cli
