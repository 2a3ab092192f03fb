#include "base/messages.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>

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
  std::string line = stderr_is_terminal() ? "\r\x1b[K" : "";
  line += prefix;
  for (const char character : text) {
    // Messages quote users' files, whose control characters must not drive the terminal.
    const bool control = static_cast<unsigned char>(character) < ' ' && character != '\n';
    line += control ? '?' : character;
    if (character == '\n') line.append(prefix.size(), ' ');
  }
  line += '\n';
  std::fputs(line.c_str(), stderr);
}

}  // namespace detr
