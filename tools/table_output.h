#pragma once

#include "detr/tables.h"
#include "tools/output_names.h"

namespace detr::cli {

struct TableOutputOptions {
  std::string format = "html";
  fs::path out;
  bool join = false, span_text_once = false;
};

// Standard output gets the tables, or the names of their files; or with --json, the tables in any case.
class TableOutput {
 public:
  TableOutput(const TableOutputOptions& options, bool json, const std::vector<fs::path>& inputs, bool titled);

  // Those of one image or page, in their order.
  void add(std::vector<ExtractedTable> tables);
  void close();

 private:
  void pass_on(std::vector<ExtractedTable> tables);
  void write(std::span<const ExtractedTable> tables);
  void write_workbook();
  void print(const std::string& text) const;

  TableOutputOptions options_;
  bool json_;
  TableFormat format_, printed_;
  TableDocument document_;
  OutputNames names_;
  TableJoiner joiner_;
  std::vector<ExtractedTable> workbook_;  // the tables so far of the file that is being read
};

}  // namespace detr::cli
