#include "tables/page/child_process.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/messages.h"
#include "base/text.h"
#include "base/worker_process.h"
#include "data/programs.h"

namespace detr {
namespace {

// Unlike a pipe, it cannot raise SIGPIPE in a program that is not ours.
auto file_in_memory(std::string_view bytes) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(fdopen(memfd_create("input", MFD_CLOEXEC), "w"), std::fclose);
  if (!file || pwrite(fileno(file.get()), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) throw std::bad_alloc();
  return file;
}

}  // namespace

std::string output_of(const std::vector<std::string>& command, const std::vector<std::string>& more_variables,
                      std::string_view input, std::chrono::seconds patience) {
  const auto source = file_in_memory(input);
  reproc::process child = start_program(command, more_variables, source.get());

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
