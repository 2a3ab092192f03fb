#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace detr {

// What the command prints when it reads `input`. Throws if it cannot be run, fails, or prints nothing for longer than
// `patience`. It uses no file, and ends with this process, however that ends.
std::string output_of(const std::vector<std::string>& command, const std::vector<std::string>& more_variables,
                      std::string_view input, std::chrono::seconds patience);

}  // namespace detr
