// Pictures and videos of results carry a mark, so that a later call may replace them, and no other file.
#include "data/images/drawing_file.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>

#include <fstream>

#include "base/checksum.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/images/image.h"

namespace detr {
namespace {

constexpr size_t kMarkPlace = 33;  // after a PNG file's signature and its IHDR chunk

std::string big_endian(size_t number) {
  std::string bytes;
  for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string text_chunk(std::string_view key, std::string_view text) {
  const std::string body = fmt::format("tEXt{}{}{}", key, '\0', text);
  return big_endian(body.size() - 4) + body + big_endian(libdeflate_crc32(0, body.data(), body.size()));
}

std::string drawing_mark() { return text_chunk("Software", "detr-cpp drawing"); }

// Of one length, whatever it says.
std::string origin_text(const fs::path& path, const fs::path& source, uint32_t checksum) {
  return fmt::format("1 {:016x} {:08x}", fnv1a(path_from(path.parent_path(), source).native()), checksum);
}

std::string marks_for(const fs::path& path, const fs::path& source, std::string_view pixels) {
  return drawing_mark() + text_chunk("Source", origin_text(path, source, crc32c(pixels)));
}

// A video's mark is an MP4 box that players pass over.
constexpr std::string_view kVideoMarkName = "freedetr-cpp drawing ";
constexpr size_t kVideoMarkSize = 52;

// That of the file's first `length` bytes.
std::string video_mark(const fs::path& path, const fs::path& source, size_t length) {
  std::ifstream file(path, std::ios::binary);
  std::string part(1U << 20U, '\0');
  uint32_t checksum = 0;
  for (; length > 0 && file.read(part.data(), static_cast<std::streamsize>(std::min(length, part.size())));
       length -= file.gcount()) {
    checksum = crc32c(std::string_view(part).substr(0, file.gcount()), checksum);
  }
  return fmt::format("{}{}{}", big_endian(kVideoMarkSize), kVideoMarkName, origin_text(path, source, checksum));
}

std::string end_of_video(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string end(kVideoMarkSize, '\0');
  file.seekg(-std::ssize(end), std::ios::end).read(end.data(), std::ssize(end));
  return end;
}

}  // namespace

std::string mark_for_video(const fs::path& file, const fs::path& source) {
  return video_mark(file, source, fs::file_size(file));
}

void write_drawing(const fs::path& path, const cv::Mat& image, const fs::path& source) {
  std::string png = encode_png(image, path.string());
  write_file(path, png.insert(kMarkPlace, marks_for(path, source, std::string_view(png).substr(kMarkPlace))));
}

bool is_drawing(const fs::path& path) {
  if (extension_of(path) == ".mp4") return is_file(path) && end_of_video(path).substr(4).starts_with(kVideoMarkName);
  return extension_of(path) == ".png" && is_file(path) && access(path.c_str(), R_OK) == 0 &&
         read_start(path, kMarkPlace + drawing_mark().size()).ends_with(drawing_mark());
}

bool is_drawing_of(const fs::path& path, const fs::path& source) {
  if (!is_drawing(path)) return false;
  if (extension_of(path) == ".mp4")
    return end_of_video(path) == video_mark(path, source, fs::file_size(path) - kVideoMarkSize);
  const std::string png = read_bytes(path);
  const std::string_view marked = std::string_view(png).substr(kMarkPlace);
  const size_t length = std::min(marks_for(path, source, "").size(), marked.size());
  return marked.starts_with(marks_for(path, source, marked.substr(length)));
}

}  // namespace detr
