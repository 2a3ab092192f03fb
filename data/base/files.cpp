#include "data/base/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "data/base/messages.h"
#include "data/base/text.h"

namespace detr {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(const fs::path& path, const char* mode, std::string_view bytes, bool durable) {
  const File file(std::fopen(path.c_str(), mode));
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && (!durable || fsync(fileno(file.get())) == 0);
}

InputError write_error(const fs::path& path, const std::string& reason) {
  return InputError("{}: cannot write the file: {}.\nCheck the path, its permissions and the free space.",
                    path.string(), reason);
}

}  // namespace

std::string read_bytes(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0) {
    throw InputError("{}: cannot open the file: {}.", path.string(), last_error());
  }
  if (S_ISDIR(status.st_mode)) throw InputError("{}: expected a file, found a folder.", path.string());

  // A pipe has no size, so read until a short read. The spare room lets a parser pad without copying.
  constexpr size_t kSpare = 256;
  std::string bytes(status.st_size + kSpare, '\0');
  size_t size = std::fread(bytes.data(), 1, bytes.size(), file.get());
  while (size == bytes.size()) {
    bytes.resize(2 * size);
    size += std::fread(bytes.data() + size, 1, size, file.get());
  }
  if (std::ferror(file.get()) != 0) throw InputError("{}: cannot read the file: {}.", path.string(), last_error());
  bytes.resize(size);
  return bytes;
}

std::string read_text(const fs::path& path) {
  std::string bytes = read_bytes(path);
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (bytes.starts_with("\xFF\xFE")) return utf16_to_utf8(std::string_view(bytes).substr(2), std::endian::little);
  if (bytes.starts_with("\xFE\xFF")) return utf16_to_utf8(std::string_view(bytes).substr(2), std::endian::big);
  // Our formats start with an ASCII character, so one zero byte of the two gives unmarked UTF-16 away.
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) {
    return utf16_to_utf8(bytes, bytes[0] == 0 ? std::endian::big : std::endian::little);
  }
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes, bool durable) {
  std::error_code ignored;
  // A rename would replace a device, a pipe or a link instead of writing to it.
  if (fs::is_other(path, ignored) || fs::is_symlink(path, ignored)) {
    if (!write_all(path, "wb", bytes, false)) throw write_error(path, last_error());
    return;
  }
  if (path.has_parent_path()) make_folder(path.parent_path());
  const fs::path partial = path.parent_path() / fmt::format(".{}.{}.partial", fnv1a(path.string()), getpid());
  if (write_all(partial, "wb", bytes, durable) && std::rename(partial.c_str(), path.c_str()) == 0) return;
  const std::string reason = last_error();
  fs::remove(partial, ignored);
  throw write_error(path, reason);
}

void append_line(const fs::path& path, std::string_view line) {
  if (!write_all(path, "ab", std::string(line) + '\n', false)) throw write_error(path, last_error());
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) throw InputError("{}: cannot make the folder: {}.", path.string(), error.message());
}

std::vector<fs::path> list_folder(const fs::path& folder) {
  std::error_code error;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    std::string name = entry.path().filename().string();
    if (!name.starts_with('.')) names.push_back(std::move(name));
  }
  if (error) throw InputError("{}: cannot list the folder: {}.", folder.string(), error.message());
  std::ranges::sort(names);
  std::vector<fs::path> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(folder / name);
  return paths;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

}  // namespace detr
