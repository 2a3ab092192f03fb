// Pictures of results carry a mark, so that a later call may replace them, and no other image.
#include <fmt/format.h>
#include <libdeflate.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/paths.h"
#include "base/text.h"
#include "data/images/image.h"

namespace detr {
namespace {

constexpr size_t kMarkPlace = 33;  // after a PNG file's signature and its IHDR chunk

std::string text_chunk(std::string_view key, std::string_view text) {
  const auto big_endian = [](size_t number) {
    std::string bytes;
    for (const unsigned shift : {24, 16, 8, 0}) bytes += static_cast<char>(number >> shift);
    return bytes;
  };
  const std::string body = fmt::format("tEXt{}{}{}", key, '\0', text);
  return big_endian(body.size() - 4) + body + big_endian(libdeflate_crc32(0, body.data(), body.size()));
}

std::string drawing_mark() { return text_chunk("Software", "detr-cpp drawing"); }

// Of one length, whatever it says.
std::string marks_for(const fs::path& path, const fs::path& source, std::string_view pixels) {
  const uint64_t origin = fnv1a(path_from(path.parent_path(), source).native());
  return drawing_mark() + text_chunk("Source", fmt::format("1 {:016x} {:08x}", origin, crc32c(pixels)));
}

}  // namespace

void write_drawing(const fs::path& path, const cv::Mat& image, const fs::path& source) {
  std::string png = encode_png(image, path.string());
  write_file(path, png.insert(kMarkPlace, marks_for(path, source, std::string_view(png).substr(kMarkPlace))));
}

bool is_drawing(const fs::path& path) {
  return extension_of(path) == ".png" && is_file(path) && access(path.c_str(), R_OK) == 0 &&
         read_start(path, kMarkPlace + drawing_mark().size()).ends_with(drawing_mark());
}

bool is_drawing_of(const fs::path& path, const fs::path& source) {
  if (!is_drawing(path)) return false;
  const std::string png = read_bytes(path);
  const std::string_view marked = std::string_view(png).substr(kMarkPlace);
  const size_t length = std::min(marks_for(path, source, "").size(), marked.size());
  return marked.starts_with(marks_for(path, source, marked.substr(length)));
}

}  // namespace detr
