#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <set>

#include "base/messages.h"
#include "base/text.h"
#include "base/unicode.h"

namespace detr {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

std::string last_error() { return std::generic_category().message(errno); }

bool write_all(const fs::path& path, const char* mode, std::string_view bytes, bool durable) {
  File file(std::fopen(path.c_str(), mode));
  // A network file system may report a failure only on closing.
  return file && std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
         std::fflush(file.get()) == 0 && (!durable || fsync(fileno(file.get())) == 0) &&
         std::fclose(file.release()) == 0;
}

InputError write_error(const fs::path& path, const std::string& reason) {
  return InputError("{}: cannot write the file: {}.\nCheck the path, its permissions and the free space.",
                    path.string(), reason);
}

// A rename lasts through a power cut only once its folder is on disk. Some file systems cannot say.
void sync_folder_of(const fs::path& path) {
  const int folder = open(path.has_parent_path() ? path.parent_path().c_str() : ".", O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

File open_to_read(const fs::path& path, struct stat& status) {
  File file(std::fopen(path.c_str(), "rb"));
  if (!file || fstat(fileno(file.get()), &status) != 0) {
    throw InputError("{}: cannot open the file: {}.", path.string(), last_error());
  }
  if (S_ISDIR(status.st_mode)) throw InputError("{}: expected a file, found a folder.", path.string());
  return file;
}

void require_size(const fs::path& path, size_t size, size_t most) {
  if (size <= most) return;
  throw InputError(
      "{}: the file is too large: the limit for its kind is {} MB, and it has at least {} MB.\n"
      "Check that it is the right file, or divide it.",
      path.string(), most / 1000000, (size + 999999) / 1000000);
}

// False if the bytes have no mark of their encoding.
bool decode_by_mark(std::string& bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) {
    bytes.erase(0, 3);
  } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    bytes = from_utf16(std::string_view(bytes).substr(2), bytes[0] == '\xFF' ? std::endian::little : std::endian::big);
  } else if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) {
    // Our formats start with an ASCII character, so one zero byte of the two gives unmarked UTF-16 away.
    bytes = from_utf16(bytes, bytes[0] == 0 ? std::endian::big : std::endian::little);
  } else {
    return false;
  }
  return true;
}

// Of <?xml encoding="..."?> or <meta charset="...">. pugixml decodes only Latin-1, and we search the text as well.
std::string declared_encoding(std::string_view text) {
  constexpr size_t kHead = 1024;
  const std::string head = lower_case(text.substr(0, kHead));
  for (const std::string_view tag : split(head, "<")) {
    const std::string_view key = tag.starts_with("?xml") ? "encoding" : "charset";
    const size_t start = tag.find_first_not_of("=\"' ", std::min(tag.find(key), tag.size()) + key.size());
    if (start == std::string_view::npos || (!tag.starts_with("?xml") && !tag.starts_with("meta"))) continue;
    const std::string_view name = tag.substr(start, tag.find_first_of("\"' ;/>", start) - start);
    // As browsers take them.
    if (name == "iso-8859-1" || name == "us-ascii") return "windows-1252";
    return std::string(name == "gb2312" ? "gbk" : name);
  }
  return {};
}

void collect_files(const fs::path& folder, std::set<fs::path>& above, std::vector<fs::path>& files) {
  std::error_code error;
  const auto [own, is_new] = above.insert(fs::canonical(folder, error));
  if (!is_new) return;  // a link to a folder that holds it
  std::vector<std::string> names;
  std::vector<std::string> folders;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename().string();
    std::error_code broken_link;
    if (name.starts_with('.') || name == "__MACOSX") continue;
    (entry.is_directory(broken_link) ? folders : names).push_back(name);
  }
  if (error) warn("{}: cannot list the folder: {}. Its files are left out.", folder.string(), error.message());
  std::ranges::sort(names);
  std::ranges::sort(folders);
  for (const std::string& name : names) files.push_back(folder / name);
  for (const std::string& name : folders) collect_files(folder / name, above, files);
  above.erase(own);
}

}  // namespace

std::string read_start(const fs::path& path, size_t count) {
  struct stat status{};
  std::string bytes(count, '\0');
  bytes.resize(std::fread(bytes.data(), 1, count, open_to_read(path, status).get()));
  return bytes;
}

std::string read_bytes(const fs::path& path, size_t most) {
  struct stat status{};
  const File file = open_to_read(path, status);
  require_size(path, status.st_size, most);

  // A pipe has no size, so read until a short read. The spare room lets a parser pad without copying.
  constexpr size_t kSpare = 256;
  std::string bytes(status.st_size + kSpare, '\0');
  size_t size = std::fread(bytes.data(), 1, bytes.size(), file.get());
  while (size == bytes.size()) {
    require_size(path, size, most);
    bytes.resize(std::min(2 * size, most + 1));
    size += std::fread(bytes.data() + size, 1, bytes.size() - size, file.get());
  }
  if (std::ferror(file.get()) != 0) throw InputError("{}: cannot read the file: {}.", path.string(), last_error());
  bytes.resize(size);
  return bytes;
}

std::string read_text(const fs::path& path, size_t most) {
  std::string bytes = read_bytes(path, most);
  decode_by_mark(bytes);
  return bytes;
}

std::string read_markup(const fs::path& path, size_t most) {
  std::string text = read_bytes(path, most);
  if (decode_by_mark(text)) return text;
  const std::string encoding = declared_encoding(text);
  if (encoding.empty() || encoding.starts_with("utf")) return text;
  if (std::optional<std::string> decoded = from_encoding(text, encoding)) return std::move(*decoded);
  throw InputError("{}: it declares the encoding \"{}\", and cannot be read as that.\nSave it as UTF-8, and say so.",
                   path.string(), excerpt(encoding));
}

void write_file(const fs::path& path, std::string_view bytes, bool durable) {
  std::error_code ignored;
  const bool link = fs::is_symlink(path, ignored);
  const bool stream = path.native().starts_with("/dev/") || path.native().starts_with("/proc/");
  if (link && !stream && is_file(path)) {
    write_file(fs::canonical(path), bytes, durable);
    return;
  }
  // A rename would replace a device, a pipe or a link instead of writing to it.
  if (link || fs::is_other(path, ignored)) {
    if (!write_all(path, "wb", bytes, false)) throw write_error(path, last_error());
    return;
  }
  if (path.has_parent_path()) make_folder(path.parent_path());
  const fs::path partial = path.parent_path() / fmt::format(".{}.{}.partial", fnv1a(path.string()), getpid());
  if (write_all(partial, "wb", bytes, durable) && std::rename(partial.c_str(), path.c_str()) == 0) {
    if (durable) sync_folder_of(path);
    return;
  }
  const std::string reason = last_error();
  fs::remove(partial, ignored);
  throw write_error(path, reason);
}

void rename_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throw write_error(to, last_error());
  sync_folder_of(to);
}

void remove_file(const fs::path& path) {
  std::error_code error;
  fs::remove(path, error);
  if (error)
    throw InputError("{}: cannot remove it: {}.\nCheck the folder's permissions.", path.string(), error.message());
}

void remove_partial_files(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with('.') && name.ends_with(".partial")) fs::remove(entry, ignored);
  }
}

void append_bytes(const fs::path& path, std::string_view bytes) {
  if (!write_all(path, "ab", bytes, false)) throw write_error(path, last_error());
}

void append_line(const fs::path& path, std::string_view line) { append_bytes(path, std::string(line) + '\n'); }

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

std::vector<fs::path> list_tree(const fs::path& folder) {
  std::set<fs::path> above;
  std::vector<fs::path> files;
  collect_files(folder, above, files);
  return files;
}

void require_writable(const fs::path& folder) {
  const fs::path probe = folder / fmt::format(".{}.partial", getpid());
  make_folder(folder);
  const bool written = write_all(probe, "wb", "?", false);
  const std::string reason = last_error();
  std::error_code ignored;
  fs::remove(probe, ignored);
  if (written) return;
  throw InputError("{}: cannot write in the folder: {}.\nCheck its permissions and the free space.", folder.string(),
                   reason);
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_yaml_name(const fs::path& path) { return extension_of(path) == ".yaml" || extension_of(path) == ".yml"; }

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

}  // namespace detr
