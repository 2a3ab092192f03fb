#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include "tools/command_line.h"

int main(int argc, char** argv) {
  const std::vector<std::string> given(argv, argv + argc);
  std::vector<const char*> arguments;
  for (int i = 0; i < argc; ++i) {
    arguments.push_back(given[i].c_str());
    // Any user can read a process's arguments.
    if (given[i].starts_with("--password=") || (i > 0 && given[i - 1] == "--password"))
      std::memset(argv[i], 0, given[i].size());
  }
  arguments.push_back(nullptr);
  return detr::cli::run_command_line(argc, arguments.data(), [&] {
    const std::string whole = std::filesystem::read_symlink("/proc/self/exe").string() + "-torch";
    execv(whole.c_str(), const_cast<char* const*>(arguments.data()));
  });
}
