#pragma once

#include "detr/tables.h"
#include "tools/common.h"

namespace detr::cli {

struct TableOutputOptions {
  std::string format = "html";
  fs::path out;
  bool span_text_once = false, overwrite = false;
};

// Standard output gets the tables, or the names of their files; or with --json, the tables in any case.
class TableOutput {
 public:
  TableOutput(const TableOutputOptions& options, bool json, const std::vector<fs::path>& inputs,
              const std::vector<fs::path>& files_read);

  // Only if the tables go into files, and are not printed as well.
  [[nodiscard]] bool can_skip() const { return files_ && !json_; }

  // Takes out the inputs whose files are there already, and prints the names of those in their turn. `recipe_of` is as
  // TableFiles::already_written takes it, or empty if an input must be read.
  void skip_finished(std::vector<InputPage>& inputs, const std::function<std::string(const fs::path&)>& recipe_of);

  void name_each_source() { document_ = TableDocument(json_ ? TableFormat::kJson : format_, true); }

  void add(const fs::path& source, PageResult result);
  void close();

  // Whether any file could not be read or written, which has been reported.
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void write(Coverage coverage);
  void print_skipped();
  void print(const std::string& text) const;

  bool json_, splits_spans_;
  TableFormat format_;
  TableDocument document_;
  std::optional<TableFiles> files_;
  fs::path source_;  // the file that is being read
  std::vector<ExtractedTable> tables_;
  std::map<size_t, std::string> skipped_;  // their files' names, by how many inputs are read before them
  size_t inputs_read_ = 0;
  bool pages_failed_ = false, failed_ = false;
};

}  // namespace detr::cli
