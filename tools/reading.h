// What the commands that read documents share.
#pragma once

#include "detr/tables.h"
#include "tools/common.h"

namespace detr::cli {

struct PointingFlags {
  std::vector<std::string> areas;
  std::string columns;
  fs::path template_file;

  // Takes the further values of one --area out of `inputs`, where the parser leaves them.
  [[nodiscard]] Pointing parse(std::vector<fs::path>& inputs) const;
};

void add_pointing_options(CLI::App& command, PointingFlags& flags);
void add_pages_option(CLI::App& command, std::string& pages);

std::string read_password(const fs::path& file);

}  // namespace detr::cli
