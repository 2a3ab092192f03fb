#include "detr/eval/tally.h"

#include <algorithm>

#include "detr/eval/coco_metrics.h"

namespace detr {

Tally tally(const Dataset& truth, std::vector<Detection> detections, double least_score) {
  Tally counts{std::vector<Count>(truth.categories.size()), std::vector<Count>(truth.samples.size())};
  const auto add = [&](int category, int image, int64_t Count::* field, int amount) {
    counts.by_class[category].*field += amount;
    counts.by_image[image].*field += amount;
  };
  std::vector<std::vector<bool>>& taken = counts.found;
  for (int image = 0; image < std::ssize(truth.samples); ++image) {
    for (const Object& object : truth.samples[image].objects)
      add(object.category, image, &Count::missed, object.crowd ? 0 : 1);
    taken.emplace_back(truth.samples[image].objects.size());
  }
  std::erase_if(detections, [&](const Detection& detection) { return detection.score < least_score; });
  std::ranges::stable_sort(detections, std::greater(), &Detection::score);
  for (const auto& [box, score, category, image] : detections) {
    const std::vector<Object>& objects = truth.samples[image].objects;
    std::optional<size_t> best;
    double to_beat = 0.5;
    bool on_crowd = false;
    for (size_t i = 0; i < objects.size(); ++i) {
      const double iou = objects[i].category == category && !taken[image][i] ? overlap(box, objects[i]) : 0;
      on_crowd |= objects[i].crowd && iou >= 0.5;
      if (objects[i].crowd || iou < to_beat) continue;
      best = i;
      to_beat = iou;
    }
    if (best) {
      taken[image][*best] = true;
      add(category, image, &Count::right, 1);
      add(category, image, &Count::missed, -1);
    } else if (!on_crowd) {
      add(category, image, &Count::wrong, 1);
      counts.wrong.push_back({box, score, category, image});
    }
  }
  return counts;
}

}  // namespace detr
