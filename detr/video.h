// Public API: detecting in a video. Link detr::detr.
#pragma once

#include "data/video.h"
#include "detr/detr.h"

namespace detr {

struct VideoDetection {
  std::filesystem::path file;
  std::optional<double> threshold;
  std::filesystem::path drawing;  // an MP4 file to write, with the boxes. It is replaced
};

// Calls `found` for each frame in turn, on the calling thread. Only a few frames are in memory at a time. If the video
// is damaged, it throws after some of them, and writes no drawing.
void detect_in_video(const Detector& detector, const VideoDetection& asked,
                     const std::function<void(const VideoFrame&, const std::vector<Detection>&)>& found);

}  // namespace detr
