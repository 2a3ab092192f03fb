// Which device a command runs on.
#pragma once

#include <string>

namespace detr {

// "cpu" or "cuda:N" for what the user asked; empty asks for a GPU if there is one.
std::string choose_device(const std::string& wanted);

// The same, for one of several processes on a host: unless a GPU is named, each takes its own.
std::string choose_device(const std::string& wanted, int local_rank);

}  // namespace detr
