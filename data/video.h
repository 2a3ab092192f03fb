// Public API: videos, through the program ffmpeg. Link detr::data. The thread that makes a reader or a writer must
// outlive it.
#pragma once

#include <cstdio>

#include "data/data.h"

namespace detr {

class Ffmpeg;

// By its extension, such as .mp4, .mov or .mkv.
bool is_video_name(const std::filesystem::path& path);

// As list_images, with videos too.
std::vector<std::filesystem::path> list_images_and_videos(const std::vector<std::filesystem::path>& inputs);

// Only the videos, of which there may be none.
std::vector<std::filesystem::path> list_videos(const std::vector<std::filesystem::path>& inputs);

struct VideoFrame {
  cv::Mat image;  // BGR, as a player shows it: upright, and with square pixels
  int64_t index;  // from 0
  double time;    // in seconds from the start of the file, as the file has it
};

// Gives each frame once, whatever the frame rate, and keeps none.
class VideoReader {
 public:
  explicit VideoReader(const std::filesystem::path& file);
  ~VideoReader();

  // Nothing after the last. Throws if the file is damaged, cut short or has no frames.
  std::optional<VideoFrame> next();

 private:
  std::unique_ptr<Ffmpeg> ffmpeg_;
  int64_t frames_ = 0;
};

// An MP4 file without sound, which is marked as a drawing of `source` just as write_drawing's pictures are.
class VideoWriter {
 public:
  // An odd width or height grows by a pixel, as H.264 needs.
  VideoWriter(const std::filesystem::path& file, cv::Size size, std::filesystem::path source = {});
  ~VideoWriter();

  // A BGR frame of that size, to be shown from `time` seconds.
  void add(const cv::Mat& image, double time);

  // Without this there is no file, and an older one stays.
  void finish();

 private:
  void send(std::string_view bytes);

  std::filesystem::path file_, partial_, source_;
  cv::Size size_;
  std::shared_ptr<std::FILE> socket_;
  int64_t last_tick_ = -1;
  std::unique_ptr<Ffmpeg> ffmpeg_;
};

}  // namespace detr
