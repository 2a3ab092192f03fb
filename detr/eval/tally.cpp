#include "detr/eval/tally.h"

#include <algorithm>

#include "detr/eval/coco_metrics.h"

namespace detr {

Tally tally(const Dataset& truth, const std::vector<Detection>& detections, double least_score) {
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
  std::vector<const Detection*> counted;
  for (const Detection& detection : detections) {
    if (detection.score >= least_score) counted.push_back(&detection);
  }
  std::ranges::stable_sort(counted, std::greater(), &Detection::score);
  for (const Detection* detection : counted) {
    const auto& [box, score, category, image, fields] = *detection;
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
      counts.right_scores.push_back(score);
      add(category, image, &Count::right, 1);
      add(category, image, &Count::missed, -1);
    } else if (!on_crowd) {
      add(category, image, &Count::wrong, 1);
      counts.wrong.push_back({box, score, category, image});
    }
  }
  return counts;
}

// The better detections choose first, so one tally serves every threshold.
std::map<double, Count> counts_by_threshold(const Dataset& truth, const std::vector<Detection>& detections) {
  const Tally all = tally(truth, detections, 0.01);
  int64_t objects = 0;
  for (const Count& count : all.by_class) objects += count.right + count.missed;
  std::map<double, Count> counts;
  for (int hundredths = 1; hundredths < 100; ++hundredths) {
    const double threshold = hundredths / 100.0;
    const int64_t right =
        std::ranges::upper_bound(all.right_scores, threshold, std::greater()) - all.right_scores.begin();
    counts[threshold] = {
        right, std::ranges::upper_bound(all.wrong, threshold, std::greater(), &Detection::score) - all.wrong.begin(),
        objects - right};
  }
  return counts;
}

double advised_threshold(const Dataset& truth, const std::vector<Detection>& detections) {
  constexpr int64_t kFewestRight = 10;
  const std::map<double, Count> counts = counts_by_threshold(truth, detections);
  const auto best = std::ranges::max_element(counts, {}, [](const auto& item) { return item.second.f1(); });
  return best->second.right >= kFewestRight ? best->first : 0;
}

Confusion confusion_of(const Dataset& truth, const Tally& counts) {
  Confusion confusion;
  std::vector<std::vector<bool>> taken = counts.found;
  for (const Detection& wrong : counts.wrong) {
    const std::vector<Object>& objects = truth.samples[wrong.image].objects;
    const auto merit = [&](const Object& object) {
      return object.crowd || taken[wrong.image][&object - objects.data()] ? 0 : overlap(wrong.box, object);
    };
    const auto best = std::ranges::max_element(objects, {}, merit);
    const bool is_mistaken = best != objects.end() && merit(*best) >= 0.5;
    if (is_mistaken) taken[wrong.image][best - objects.begin()] = true;
    ++confusion[{is_mistaken ? best->category : kNoClass, wrong.category}];
  }
  for (size_t image = 0; image < truth.samples.size(); ++image) {
    for (size_t i = 0; i < taken[image].size(); ++i) {
      const Object& object = truth.samples[image].objects[i];
      if (counts.found[image][i]) ++confusion[{object.category, object.category}];
      if (!taken[image][i] && !object.crowd) ++confusion[{object.category, kNoClass}];
    }
  }
  return confusion;
}

}  // namespace detr
