#include "data/documents/tesseract.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <opencv2/imgcodecs.hpp>

#include "base/temporary_folder.h"
#include "base/text.h"
#include "data/documents/installed.h"

namespace detr {
namespace {

std::vector<char*> c_strings(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// Returns what it prints.
std::string run_tesseract(std::vector<std::string> arguments, const TemporaryFolder& folder) {
  const std::string program = tesseract_program();
  arguments.insert(arguments.begin(), program);
  // Pages are shared out among our own threads.
  std::vector<std::string> variables = {"OMP_THREAD_LIMIT=1"};
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, (folder / "out").c_str(), O_WRONLY | O_CREAT, S_IRWXU);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (folder / "log").c_str(), O_WRONLY | O_CREAT, S_IRWXU);
  // In a group of its own, so that Ctrl-C lets the page that is being read finish.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  const int fault = posix_spawnp(&child, program.c_str(), &files, &attributes, c_strings(arguments).data(),
                                 c_strings(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (fault != 0) {
    throw InputError(
        "reading text from an image needs Tesseract, and {} cannot be run: {}.\nSet DETR_TESSERACT to the program, or "
        "use --ocr never.",
        program, std::generic_category().message(fault));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status == 0) return read_bytes(folder / "out");
  const std::string log = read_bytes(folder / "log");
  throw InputError("{} failed: {}", program, log.empty() ? "it was killed." : lines_of(log).back());
}

}  // namespace

std::vector<std::vector<Word>> recognise_lines(std::span<const cv::Mat> lines, const std::string& language,
                                               LineMode mode) {
  enum Field : uint8_t {
    kLevel,
    kPage,
    kBlock,
    kParagraph,
    kLine,
    kWord,
    kLeft,
    kTop,
    kWidth,
    kHeight,
    kConfidence,
    kText,
    kFields
  };
  std::vector<std::vector<Word>> words(lines.size());
  if (lines.empty()) return words;
  const TemporaryFolder folder;
  std::vector<uint8_t> pages;
  cv::imencodemulti(".tif", std::vector(lines.begin(), lines.end()), pages,
                    {cv::IMWRITE_TIFF_COMPRESSION, cv::IMWRITE_TIFF_COMPRESSION_NONE});
  write_file(folder / "lines.tif", {reinterpret_cast<const char*>(pages.data()), pages.size()});
  const std::string table = run_tesseract(
      {folder / "lines.tif", "stdout", "-l", language, "--dpi", "300", "--psm", std::to_string(static_cast<int>(mode)),
       "-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"},
      folder);
  for (const std::string_view line : lines_of(table)) {
    const std::vector<std::string_view> fields = split(line, "\t");
    if (fields.size() != kFields || !parse_number(fields[kPage]) || trimmed(fields[kText]).empty()) continue;
    const auto number = [&](Field field) { return parse_number(fields[field]).value_or(0); };
    words.at(static_cast<size_t>(number(kPage)) - 1)
        .push_back({.box = {number(kLeft), number(kTop), number(kWidth), number(kHeight)},
                    .text = std::string(trimmed(fields[kText])),
                    .confidence = std::clamp(number(kConfidence) / 100, 0.0, 1.0)});
  }
  return words;
}

void require_tesseract(const std::string& language) {
  const std::string listing = run_tesseract({"--list-langs"}, TemporaryFolder());
  std::vector<std::string_view> known = lines_of(listing);
  if (!known.empty()) known.erase(known.begin());
  const std::vector<std::string_view> wanted = split(language, "+");
  if (!wanted.empty() &&
      std::ranges::all_of(wanted, [&](std::string_view name) { return std::ranges::count(known, name) > 0; }))
    return;
  throw InputError("--language: expected Tesseract's names, joined by +, and found \"{}\".\nIt has {}.", language,
                   fmt::join(known, " "));
}

}  // namespace detr
