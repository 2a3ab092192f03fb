// Starting other programs.
#pragma once

#include <cstdio>
#include <reproc++/reproc.hpp>
#include <string>
#include <vector>

namespace detr {

// How the errors of a program begin that is not there, or is no program.
inline constexpr std::string_view kCannotBeRun = "it cannot be run";

// It reads from `input`, or nothing if that is null, and its output and errors are pipes. It is killed
// when the result goes, or when the calling thread ends, however that ends.
reproc::process start_program(const std::vector<std::string>& command, const std::vector<std::string>& more_variables,
                              std::FILE* input);

}  // namespace detr
