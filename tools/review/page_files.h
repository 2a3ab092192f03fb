#pragma once

#include <map>
#include <string>

namespace detr::cli {

// What the folder page/ holds, by name.
const std::map<std::string, std::string_view>& page_files();

}  // namespace detr::cli
