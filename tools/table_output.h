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
              const std::vector<fs::path>& files_read, bool titled);

  void add(const fs::path& source, PageResult result);
  void close();

  // Whether any file could not be read or written, which has been reported.
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void write(Coverage coverage);
  void print(const std::string& text) const;

  bool json_, splits_spans_;
  TableFormat format_;
  TableDocument document_;
  std::optional<TableFiles> files_;
  fs::path source_;  // the file that is being read
  std::vector<ExtractedTable> tables_;
  bool pages_failed_ = false, failed_ = false;
};

}  // namespace detr::cli
