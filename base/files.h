// Whole-file reading and writing. Every failure is an InputError that names the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

namespace fs = std::filesystem;

// In bytes.
inline constexpr size_t kLargestFile = 4'000'000'000;    // simdjson reads up to 4 GiB
inline constexpr size_t kLargestSmallFile = 32'000'000;  // settings, one image's labels, or one table

// A file of more than `most` bytes is refused.
std::string read_bytes(const fs::path& path, size_t most = kLargestFile);

// Up to `count` bytes.
std::string read_start(const fs::path& path, size_t count);

// The file as UTF-8, without a byte-order mark. UTF-16 is converted.
std::string read_text(const fs::path& path, size_t most = kLargestFile);

// The same for XML or HTML, which may also declare another encoding.
std::string read_markup(const fs::path& path, size_t most = kLargestFile);

// Writes beside `path`, then renames, so that a failure leaves the old file whole. Makes missing folders.
// `durable` also waits for the disk.
void write_file(const fs::path& path, std::string_view bytes, bool durable = false);

// Replaces `to`, and waits for the disk.
void rename_file(const fs::path& from, const fs::path& to);

// It need not exist.
void remove_file(const fs::path& path);

// Removes what write_file left in a folder when its process was killed. No other process may be writing there.
void remove_partial_files(const fs::path& folder);

void append_bytes(const fs::path& path, std::string_view bytes);
void append_line(const fs::path& path, std::string_view line);
void make_folder(const fs::path& path);

// The entries of a folder, sorted, without hidden ones.
std::vector<fs::path> list_folder(const fs::path& folder);

// The files of a folder, then those of each folder in it, and so on, without hidden ones.
std::vector<fs::path> list_tree(const fs::path& folder);

// Makes the folder, and throws unless a file can be written in it.
void require_writable(const fs::path& folder);

// In lower case, with its dot.
std::string extension_of(const fs::path& path);

bool is_yaml_name(const fs::path& path);
bool is_folder(const fs::path& path);
bool is_file(const fs::path& path);

}  // namespace detr
