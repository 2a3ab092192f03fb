#include "data/batching/batching.h"

namespace detr {

void add_targets(const Sample& sample, const cv::Rect2d& area, const cv::Rect2d& frame, bool mirrored,
                 const LoaderOptions& options, Batch& batch) {
  int64_t count = 0;
  for (const Object& object : sample.objects) {
    const cv::Rect2d box = cv::Rect2d(object.box.x, object.box.y, object.box.w, object.box.h) & area;
    if (object.crowd || box.empty()) continue;
    const bool changes_side = mirrored && options.mirrored_classes.contains(object.category);
    batch.labels.push_back(changes_side ? options.mirrored_classes.at(object.category) : object.category);
    const double x = (box.x + (box.width / 2) - frame.x) / frame.width;
    for (const double value : {mirrored ? 1 - x : x, (box.y + (box.height / 2) - frame.y) / frame.height,
                               box.width / frame.width, box.height / frame.height}) {
      batch.boxes.push_back(static_cast<float>(value));
    }
    ++count;
  }
  batch.counts.push_back(count);
  batch.labels.resize(batch.counts.size() * batch.max_targets);
  batch.boxes.resize(batch.labels.size() * 4);
}

}  // namespace detr
