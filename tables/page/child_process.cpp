#include "tables/page/child_process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>
#include <reproc++/reproc.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "base/worker_process.h"

namespace detr {
namespace {

std::vector<char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

// Unlike a pipe, it cannot raise SIGPIPE in a program that is not ours.
auto file_in_memory(std::string_view bytes) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(memfd_create("input", MFD_CLOEXEC), "w"), std::fclose);
  if (!file || pwrite(fileno(file.get()), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) throw std::bad_alloc();
  return file;
}

[[noreturn]] void become(char* const* arguments, char* const* variables, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // so that Ctrl-C lets the work in hand finish
  if (getppid() == parent) execvpe(arguments[0], arguments, variables);
  dprintf(STDERR_FILENO, "it cannot be run: %m.");
  _exit(1);
}

}  // namespace

std::string output_of(const std::vector<std::string>& command, const std::vector<std::string>& more_variables,
                      std::string_view input, std::chrono::seconds patience) {
  std::vector<std::string> all_variables = more_variables;
  for (char** variable = environ; *variable != nullptr; ++variable) all_variables.emplace_back(*variable);
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> variables = c_strings(all_variables);
  const auto source = file_in_memory(input);
  reproc::options options;
  options.redirect.in.file = source.get();
  options.redirect.err.type = reproc::redirect::pipe;
  options.stop.first = {reproc::stop::kill, reproc::infinite};
  const pid_t parent = getpid();
  reproc::process child;
  const auto [is_child, fault] = child.fork(options);
  if (fault) throw InputError("{}: it cannot be run: {}.", command[0], fault.message());
  if (is_child) become(arguments.data(), variables.data(), parent);

  std::array<std::string, 2> printed;  // its output and its errors
  for (int open = reproc::event::out | reproc::event::err | reproc::event::exit; open != 0;) {
    const int wanted = open == reproc::event::exit ? open : open & ~reproc::event::exit;
    const auto [events, failure] = child.poll(wanted, patience);
    if (failure == std::errc::interrupted) continue;
    if (events == 0) {
      kill(-child.pid().first, SIGKILL);
      throw InputError("{}: it printed nothing for {} seconds, and was stopped.", command[0], patience.count());
    }
    report_headway();
    if (wanted == reproc::event::exit) break;
    const bool is_output = (events & reproc::event::out) != 0;
    std::array<uint8_t, 1U << 14U> buffer{};
    const auto [size, end] =
        child.read(is_output ? reproc::stream::out : reproc::stream::err, buffer.data(), buffer.size());
    if (end) {
      open &= is_output ? ~reproc::event::out : ~reproc::event::err;
    } else {
      printed.at(is_output ? 0 : 1).append(buffer.begin(), buffer.begin() + size);
    }
  }
  const int status = child.wait(reproc::infinite).first;
  if (status == 0) return printed[0];
  const std::vector<std::string_view> lines = lines_of(printed[1]);
  throw InputError("{}: {}", command[0],
                   lines.empty() ? fmt::format("it ended with status {}.", status) : lines.back());
}

}  // namespace detr
