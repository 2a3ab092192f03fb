// Errors, warnings and notes for the user.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>
#include "base/error.h"

namespace detr {

// An Error whose message is formatted.
class InputError : public Error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : Error(fmt::format(format, std::forward<Args>(args)...)) {}
};

bool stderr_is_terminal();

// Gives the text to the log sink. The prefixes "warning: " and "error: " stand for those levels.
void print_message(std::string_view prefix, std::string_view text);

// From here on warn and note print nothing: of several processes, only the first speaks.
void keep_quiet();
void remark(std::string_view prefix, std::string_view text);

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  remark("warning: ", fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  remark("", fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace detr
