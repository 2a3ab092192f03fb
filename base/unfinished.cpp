#include "base/unfinished.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>
#include <ranges>
#include <unordered_set>

#include "base/messages.h"
#include "base/text.h"

namespace detr {
namespace {

constexpr const char* kUnfinishedMark = "detr-unfinished";
constexpr std::string_view kMarkHead = "detr unfinished 1: the next run into this folder removes these files\n";

InputError not_empty(const fs::path& folder, const fs::path& entry) {
  return InputError("{} is not empty, and what it holds, such as {}, could be lost or mixed in.\nChoose a new folder.",
                    folder.string(), entry.lexically_relative(folder).string());
}

// It removes nothing if anyone has added a file, or changed one since a run that ended of itself.
void remove_claimed(const fs::path& folder) {
  const std::string list = read_bytes(folder / kUnfinishedMark);
  const std::vector<std::string_view> lines = lines_of(list);
  const std::unordered_set<std::string_view> claimed(lines.begin(), lines.end());
  const auto ended = list.ends_with("\n\n") ? fs::last_write_time(folder / kUnfinishedMark) : fs::file_time_type::max();
  std::vector<fs::path> own;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const fs::path name = entry->path().lexically_relative(folder);
    if (name == kUnfinishedMark) continue;
    if (name.filename().native().starts_with('.') && name.extension() != ".partial") {
      entry.disable_recursion_pending();
    } else if (fs::is_directory(entry->symlink_status()) || name.filename().native().starts_with('.') ||
               (claimed.contains(name.native()) && entry->last_write_time() <= ended)) {
      own.push_back(entry->path());
    } else {
      throw not_empty(folder, entry->path());
    }
  }
  for (const fs::path& entry : std::views::reverse(own)) {
    if (!is_folder(entry) || fs::is_empty(entry)) remove_file(entry);
  }
}

}  // namespace

bool has_unfinished_mark(const fs::path& folder) {
  std::error_code unreachable;
  return fs::exists(folder / kUnfinishedMark, unreachable);
}

void require_finished(const fs::path& path) {
  std::error_code absent;
  for (fs::path above = fs::canonical(path, absent); above.has_relative_path(); above = above.parent_path()) {
    if (!has_unfinished_mark(above)) continue;
    throw InputError(
        "{} is unfinished: the command that writes it was stopped, or is still running.\nRun that command again. To "
        "take the part that is there, remove {}.",
        above.string(), (above / kUnfinishedMark).string());
  }
}

NewFolder::NewFolder(fs::path folder) : folder_(std::move(folder)) {
  make_folder(folder_);
  lock_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
  try {
    start();
  } catch (...) {
    close(lock_);
    throw;
  }
}

void NewFolder::start() const {
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError("{}: another command is writing into this folder.\nWait for it, or choose a new folder.",
                     folder_.string());
  }
  if (is_file(folder_ / kUnfinishedMark)) {
    remove_claimed(folder_);
  } else if (const std::vector<fs::path> entries = list_folder(folder_); !entries.empty()) {
    throw not_empty(folder_, entries[0]);
  }
  require_writable(folder_);
  remove_partial_files(folder_);
  write_file(folder_ / kUnfinishedMark, kMarkHead, /*durable=*/true);
}

NewFolder::~NewFolder() {
  std::error_code ignored;
  const fs::path mark = folder_ / kUnfinishedMark;
  const fs::directory_iterator first(folder_, ignored);
  if (std::distance(first, {}) == 1) fs::remove(mark, ignored);  // nothing was written
  if (is_file(mark)) std::ofstream(mark, std::ios::app) << '\n';
  close(lock_);
}

fs::path NewFolder::claim(const fs::path& name) const {
  append_line(folder_ / kUnfinishedMark, name.lexically_normal().native());
  return folder_ / name;
}

void NewFolder::finish() const { remove_file(folder_ / kUnfinishedMark); }

void replace_files(const fs::path& folder, const std::function<void(const fs::path&)>& write) {
  const fs::path staged = folder / fmt::format(".detr.{}.partial", getpid());
  const fs::path mark = folder / kUnfinishedMark;
  if (is_file(mark)) require_finished(folder);  // it is a NewFolder's
  require_writable(folder);
  std::error_code ignored;
  fs::remove_all(staged, ignored);
  std::vector<fs::path> files;
  try {
    write(staged);
    files = list_folder(staged);
    for (const fs::path& file : files) {
      const fs::path old = folder / file.filename();
      if (is_folder(old)) throw InputError("{}: expected a file to replace, found a folder.", old.string());
    }
  } catch (...) {
    fs::remove_all(staged, ignored);
    throw;
  }
  // One file takes its place in one step. Of several, the old ones are kept in the mark until all are replaced.
  const bool marked = files.size() > 1;
  if (marked) make_folder(mark);
  for (const fs::path& file : files) {
    if (marked && is_file(folder / file.filename())) rename_file(folder / file.filename(), mark / file.filename());
  }
  for (const fs::path& file : files) rename_file(file, folder / file.filename());
  remove_file(staged);
  if (marked) fs::remove_all(mark);
}

}  // namespace detr
