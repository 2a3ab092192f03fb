#pragma once

namespace detr::cli {

// All of the program `detr`. Returns its exit status.
int run_command_line(int argc, const char* const* argv);

}  // namespace detr::cli
