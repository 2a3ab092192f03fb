// Whole-file reading and writing. Every failure is an InputError that names the path.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

namespace fs = std::filesystem;

std::string read_bytes(const fs::path& path);

// The file as UTF-8, without a byte-order mark. UTF-16 is converted.
std::string read_text(const fs::path& path);

// Writes beside `path`, then renames, so that a failure leaves the old file whole. Makes missing folders.
// `durable` also waits for the disk.
void write_file(const fs::path& path, std::string_view bytes, bool durable = false);

void append_line(const fs::path& path, std::string_view line);
void make_folder(const fs::path& path);

// The entries of a folder, sorted, without hidden ones.
std::vector<fs::path> list_folder(const fs::path& folder);

// In lower case, with its dot.
std::string extension_of(const fs::path& path);

bool is_folder(const fs::path& path);
bool is_file(const fs::path& path);

}  // namespace detr
