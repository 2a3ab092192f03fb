#include "tools/table_output.h"

#include <utility>

namespace detr::cli {
namespace {

const std::map<std::string, TableFormat> kFormats = {{"html", TableFormat::kHtml},
                                                     {"csv", TableFormat::kCsv},
                                                     {"markdown", TableFormat::kMarkdown},
                                                     {"json", TableFormat::kJson},
                                                     {"xlsx", TableFormat::kXlsx}};

// For the formats that have no place for them.
void note_doubts(const ExtractedTable& found) {
  if (found.doubts.empty()) return;
  const size_t more = found.doubts.size() - 1;
  log_message(LogLevel::kInfo,
              fmt::format("{}{}: {}{}", found.source, found.page > 0 ? fmt::format(", page {}", found.page) : "",
                          found.doubts[0], more > 0 ? fmt::format(" --json has {} more for this table.", more) : ""));
}

}  // namespace

TableOutput::TableOutput(const TableOutputOptions& options, bool json, const std::vector<fs::path>& inputs,
                         const std::vector<fs::path>& files_read)
    : json_(json),
      splits_spans_(options.span_text_once && (options.format == "csv" || options.format == "markdown")),
      format_(kFormats.at(options.format)),
      document_(json ? TableFormat::kJson : format_) {
  if (options.out.empty() && format_ != TableFormat::kXlsx) return;  // a workbook is no text to print
  files_.emplace(options.out.empty() ? "." : options.out, inputs, files_read, format_, options.overwrite);
}

void TableOutput::skip_finished(std::vector<InputPage>& inputs,
                                const std::function<std::string(const fs::path&)>& recipe_of) {
  std::vector<InputPage> left;
  for (InputPage& input : inputs) {
    std::optional<std::vector<fs::path>> written;
    try {
      if (const std::string recipe = recipe_of(input.file); files_ && !recipe.empty())
        written = files_->already_written(input.file, recipe);
    } catch (const Error&) {
      written.reset();  // writing its files will say what is wrong
    }
    if (!written) {
      left.push_back(std::move(input));
      continue;
    }
    for (const fs::path& file : *written) skipped_[left.size()] += file.string() + '\n';
  }
  if (left.size() < inputs.size()) {
    log_message(LogLevel::kInfo, fmt::format("Skipping {} of {} files, whose results are there already.",
                                             inputs.size() - left.size(), inputs.size()));
  }
  inputs = std::move(left);
  print_skipped();
}

void TableOutput::print_skipped() {
  if (const auto names = skipped_.extract(inputs_read_)) print_result(names.mapped());
}

void TableOutput::add(const fs::path& source, PageResult result) {
  const bool has_result = !result.failed || !result.tables.empty();  // or a lone error would begin a document
  failed_ |= std::ranges::count(result.messages, LogLevel::kError, &Message::level) > 0;
  if (json_ && has_result) print(document_.add(result.tables));
  for (ExtractedTable& found : result.tables) {
    if (!json_ && format_ != TableFormat::kJson) note_doubts(found);
    if (splits_spans_) found.table = without_spans(found.table);
  }
  if (!json_ && !files_ && has_result) print(document_.add(result.tables));
  if (!files_) return;
  source_ = source;
  std::ranges::move(result.tables, std::back_inserter(tables_));
  pages_failed_ |= result.failed;
  if (!result.ends_file) return;
  write(std::exchange(pages_failed_, false) ? Coverage::kPagesFailed : Coverage::kWhole);
  ++inputs_read_;
  print_skipped();
}

void TableOutput::close() {
  if (!tables_.empty()) write(Coverage::kInterrupted);
  if (json_ || !files_) print(document_.finish());
}

void TableOutput::write(Coverage coverage) {
  std::vector<fs::path> written;
  try {
    if (files_) written = files_->write(source_, std::exchange(tables_, {}), coverage);
  } catch (const std::exception& error) {
    log_message(LogLevel::kError, describe(error));
    failed_ = true;
  }
  for (const fs::path& file : written) print_result(json_ ? "" : file.string() + '\n');
}

void TableOutput::print(const std::string& text) const {
  (json_ || format_ == TableFormat::kJson ? print_json_text : print_result)(text);
}

}  // namespace detr::cli
