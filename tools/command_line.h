#pragma once

#include <functional>

namespace detr::cli {

// All of the program `detr`. Returns its exit status. Before a command that needs a libtorch which it lacks, it calls
// `hand_over`, which returns only if there is nothing to hand it to.
int run_command_line(int argc, const char* const* argv, const std::function<void()>& hand_over);

}  // namespace detr::cli
