#include "data/programs.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/messages.h"

namespace detr {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

[[noreturn]] void become(char* const* arguments, char* const* variables, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // so that Ctrl-C lets the work in hand finish
  if (getppid() == parent) execvpe(arguments[0], arguments, variables);
  dprintf(STDERR_FILENO, "%.*s: %m.", static_cast<int>(kCannotBeRun.size()), kCannotBeRun.data());
  _exit(1);
}

}  // namespace

reproc::process start_program(const std::vector<std::string>& command, const std::vector<std::string>& more_variables,
                              std::FILE* input) {
  std::vector<std::string> all_variables = more_variables;
  for (char** variable = environ; *variable != nullptr; ++variable) all_variables.emplace_back(*variable);
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> variables = c_strings(all_variables);
  reproc::options options;
  options.redirect.in.type = input == nullptr ? reproc::redirect::discard : reproc::redirect::file_;
  options.redirect.in.file = input;
  options.redirect.err.type = reproc::redirect::pipe;
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  const pid_t parent = getpid();
  reproc::process child;
  const auto [is_child, fault] = child.fork(options);
  if (fault) throw InputError("{}: {}: {}.", command[0], kCannotBeRun, fault.message());
  if (is_child) become(arguments.data(), variables.data(), parent);
  return child;
}

}  // namespace detr
