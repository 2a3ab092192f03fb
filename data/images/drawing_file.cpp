// Pictures of results carry a mark, so that a later call may replace them, and no other image.
#include <unistd.h>

#include "data/images/image.h"

namespace detr {
namespace {

using std::string_view_literals::operator""sv;

// A whole PNG text chunk, with its length and CRC. It follows the signature and the IHDR chunk.
constexpr std::string_view kMark = "\0\0\0\x19tEXtSoftware\0detr-cpp drawing\x50\x1B\x38\x0E"sv;
constexpr size_t kMarkPlace = 33;

}  // namespace

void write_drawing(const fs::path& path, const cv::Mat& image) {
  write_file(path, encode_png(image, path.string()).insert(kMarkPlace, kMark));
}

bool is_drawing(const fs::path& path) {
  return extension_of(path) == ".png" && is_file(path) && access(path.c_str(), R_OK) == 0 &&
         read_start(path, kMarkPlace + kMark.size()).ends_with(kMark);
}

}  // namespace detr
