#include "base/messages.h"

#include <unistd.h>

#include <atomic>

#include "base/log.h"

namespace detr {
namespace {

std::atomic<bool> quiet{false};

}  // namespace

void keep_quiet() { quiet = true; }

void remark(std::string_view prefix, std::string_view text) {
  if (!quiet) print_message(prefix, text);
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }

void print_message(std::string_view prefix, std::string_view text) {
  if (prefix == "warning: ") {
    log_message(LogLevel::kWarning, text);
  } else if (prefix == "error: ") {
    log_message(LogLevel::kError, text);
  } else {
    log_message(LogLevel::kInfo, fmt::format("{}{}", prefix, text));
  }
}

}  // namespace detr
