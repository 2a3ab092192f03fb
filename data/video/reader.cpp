#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/images/header.h"
#include "data/limits.h"
#include "data/video.h"
#include "data/video/ffmpeg.h"

namespace detr {
namespace {

// Not playlists and the like, which name other files or addresses.
constexpr const char* kContainers = "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg";

}  // namespace

VideoReader::VideoReader(const fs::path& file) {
  if (!is_file(file)) throw InputError("{}: there is no such file. Only local files are read.", file.string());
  ffmpeg_ = std::make_unique<Ffmpeg>(
      std::vector<std::string>{// clang-format off
          "-protocol_whitelist", "file", "-format_whitelist", kContainers, "-max_pixels", std::to_string(kMostPixels),
          "-i", ffmpeg_name(file), "-map", "0:V:0",  // a cover picture is no video
          "-vf", fmt::format("scale=iw*sar:ih,{}", Ffmpeg::kTellTimes),
          "-fps_mode", "passthrough", "-bsf:v", "setts=ts=N",  // none is dropped or repeated, even if two share a time
          "-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "pipe:1"},
      // clang-format on
      nullptr, file.string() + ": cannot read the video to its end",
      "It is damaged, cut short or no video. `ffmpeg -i FILE mended.mp4` saves what there is.");
}

VideoReader::~VideoReader() = default;

std::optional<VideoFrame> VideoReader::next() {
  std::string header;  // three lines: P6, the size, and 255
  for (uint8_t byte = 0; std::ranges::count(header, '\n') < 3; header += static_cast<char>(byte)) {
    if (ffmpeg_->read({&byte, 1})) continue;
    if (frames_ == 0) ffmpeg_->fail("it has no frames");
    return std::nullopt;
  }
  const std::optional<ImageHeader> size = read_header(header);
  if (!size || size->width * size->height > kMostPixels) ffmpeg_->fail("a frame has no size, or over 250 megapixels");
  cv::Mat image(static_cast<int>(size->height), static_cast<int>(size->width), CV_8UC3);
  if (!ffmpeg_->read({image.data, image.total() * 3})) ffmpeg_->fail("a frame is cut short");
  cv::cvtColor(image, image, cv::COLOR_RGB2BGR);
  return VideoFrame{image, frames_++, ffmpeg_->next_time()};
}

}  // namespace detr
