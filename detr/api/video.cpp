#include "detr/video.h"

#include "data/images/draw.h"

namespace detr {
namespace {

// Enough for every thread, or for a GPU's batch, unless they are very large.
std::vector<VideoFrame> next_frames(VideoReader& reader) {
  constexpr size_t kMostPixelsHeld = 100'000'000;
  std::vector<VideoFrame> frames;
  for (size_t pixels = 0; std::ssize(frames) < int64_t{4} * thread_count() && pixels < kMostPixelsHeld;) {
    std::optional<VideoFrame> frame = reader.next();
    if (!frame) break;
    pixels += frame->image.total();
    frames.push_back(std::move(*frame));
  }
  return frames;
}

}  // namespace

void detect_in_video(const Detector& detector, const VideoDetection& asked,
                     const std::function<void(const VideoFrame&, const std::vector<Detection>&)>& found) {
  VideoReader reader(asked.file);
  std::optional<VideoWriter> writer;
  for (std::vector<VideoFrame> frames; !(frames = next_frames(reader)).empty(); frames.clear()) {
    std::vector<cv::Mat> images(frames.size());
    std::ranges::transform(frames, images.begin(), &VideoFrame::image);
    const std::vector<std::vector<Detection>> detections = detector.detect_all(images, asked.threshold);
    for (size_t i = 0; i < frames.size(); ++i) {
      found(frames[i], detections[i]);
      if (asked.drawing.empty()) continue;
      cv::Mat drawn = images[i].clone();  // `found` may have kept the frame
      draw_on_frame(drawn, detections[i], detector.classes());
      if (!writer) writer.emplace(asked.drawing, drawn.size(), asked.file);
      writer->add(drawn, frames[i].time);
    }
  }
  if (writer) writer->finish();
}

}  // namespace detr
