// Public API: what the library throws.
#pragma once

#include <stdexcept>

namespace detr {

// A fault that the user can mend. The message names the file and place, what is wrong, and the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Ctrl-C or SIGTERM ended the work. Thrown only after set_up_process or interrupt.
struct Interrupted : std::exception {};

}  // namespace detr
