// The images and pages that `detr extract` is to read.
#pragma once

#include <exception>

#include "detr/tables.h"
#include "tools/common.h"

namespace detr::cli {

// An image, or one page of a document.
struct InputPage {
  fs::path file;
  std::shared_ptr<const Document> document;  // null for an image
  int page = 0;
  std::exception_ptr fault;  // why the document cannot be read, to be reported in its turn

  [[nodiscard]] std::string name() const;
};

// Such as 1,4-7 or 10-, as first and last pages. Throws CLI::ValidationError on anything else.
std::vector<Range> parse_pages(const std::string& text);

// The named files, and each named folder's images and PDFs.
std::vector<fs::path> list_files(const std::vector<fs::path>& inputs);

// Without `ranges`, all pages.
std::vector<InputPage> list_pages(const std::vector<fs::path>& files, const std::vector<Range>& ranges,
                                  const std::string& password);

}  // namespace detr::cli
