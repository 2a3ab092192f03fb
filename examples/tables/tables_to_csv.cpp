// The tables of PDFs and images, in an application that has no libtorch: tables_to_csv FILE...
#include <iostream>

#include "predict/onnx.h"
#include "tables/extraction.h"

int main(int argc, char** argv) try {
  bool failed = false;
  detr::extract(detr::list_pages({argv + 1, argv + argc}), {}, detr::onnx_backend(), [&](const detr::PageResult& page) {
    for (const auto& [level, text] : page.messages) detr::log_message(level, text);
    for (const detr::ExtractedTable& found : page.tables) std::cout << detr::to_csv(found.table);
    failed |= page.failed;
  });
  return failed ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
