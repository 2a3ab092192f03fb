#include "tools/review/page_files.h"

namespace detr::cli {

const std::map<std::string, std::string_view>& page_files() {
  static const std::map<std::string, std::string_view> kFiles = {
#include "review_page.inc"
  };
  return kFiles;
}

}  // namespace detr::cli
