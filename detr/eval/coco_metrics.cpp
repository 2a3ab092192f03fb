// Equality with pycocotools rests on its order of ties (by image id, then as given), NumPy's linspace, and the
// epsilon in its precision.
#include "detr/eval/coco_metrics.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "base/messages.h"
#include "base/parallel.h"
#include "data/mask_spans.h"

namespace detr {
namespace {

constexpr int kThresholds = 10;
constexpr int kRecallPoints = 101;
constexpr int kAreas = 4;  // all, small, medium, large
constexpr std::array<double, kAreas> kLeastArea = {0, 0, 32 * 32, 96 * 96};
constexpr std::array<double, kAreas> kMostArea = {1e10, 32 * 32, 96 * 96, 1e10};

double iou_threshold(int index) { return index == kThresholds - 1 ? 0.95 : (index * ((0.95 - 0.5) / 9)) + 0.5; }
double recall_point(int index) { return index == kRecallPoints - 1 ? 1 : index * (1.0 / 100); }
bool outside(double area, int range) { return area < kLeastArea[range] || area > kMostArea[range]; }

// The two ways to compare a detection with the objects of its image and class.
class BoxOverlaps {
 public:
  static bool is_crowd(const Object& object) { return object.crowd; }
  void start(std::span<const Object* const> objects, const Sample& /*sample*/) { objects_ = objects; }
  void take(const Detection& detection) { box_ = detection.box; }
  [[nodiscard]] double with(size_t object) const { return overlap(box_, *objects_[object]); }

 private:
  std::span<const Object* const> objects_;
  Box box_{};
};

// Only masks that meet an object of their class are decoded.
class MaskOverlaps {
 public:
  static bool is_crowd(const Object& object) { return object.crowd || find_mask(object.fields) == nullptr; }

  void start(std::span<const Object* const> objects, const Sample& sample) {
    sample_ = &sample;
    objects_.clear();
    for (const Object* object : objects) {
      const Mask* mask = find_mask(object->fields);
      const auto [x, y, w, h] = object->box;
      objects_.push_back(region_of(
          mask != nullptr ? *mask
                          : Mask{sample.width, sample.height, {{{x, y}, {x + w, y}, {x + w, y + h}, {x, y + h}}}}));
      objects_.back().is_crowd = is_crowd(*object);
    }
  }

  void take(const Detection& detection) {
    const Mask* mask = objects_.empty() ? nullptr : find_mask(detection.fields);
    found_ = mask != nullptr ? region_of(*mask) : Region();
  }

  [[nodiscard]] double with(size_t object) const {
    const Region& truth = objects_[object];
    // Their sizes alone may rule out the lowest threshold.
    if (2 * truth.area < found_.area || (!truth.is_crowd && 2 * found_.area < truth.area)) return 0;
    const int64_t both = count_shared_pixels(found_.spans, truth.spans);
    return both == 0 ? 0
                     : static_cast<double>(both) /
                           static_cast<double>(truth.is_crowd ? found_.area : found_.area + truth.area - both);
  }

 private:
  struct Region {
    PixelSpans spans;
    int64_t area = 0;
    bool is_crowd = false;
  };

  [[nodiscard]] Region region_of(const Mask& mask) const try {
    if (mask.width == 0 || mask.height == 0)
      throw InputError("expected the image's width and height, which polygons need.");
    Region region{spans_of(mask)};
    region.area = count_pixels(region.spans);
    return region;
  } catch (const InputError& error) {
    throw InputError("a mask of the image with id {}: {}\nFix or remove it.", to_json_text(sample_->id), error.what());
  }

  const Sample* sample_ = nullptr;
  std::vector<Region> objects_;
  Region found_;
};

template <typename Overlaps>
bool is_ignored(const Object& object, int range) {
  return Overlaps::is_crowd(object) || outside(object.area, range);
}

// What became of one detection: a bit for each area range and IoU threshold.
struct Outcome {
  double score;
  uint64_t hit = 0, ignored = 0;
  int rank;  // among its image's detections of its class

  static uint64_t bit(int range, int threshold) { return uint64_t{1} << ((range * kThresholds) + threshold); }
};

// Greedy matching within one class of one image, best detection first.
template <typename Overlaps>
class ImageMatcher {
 public:
  void start(std::span<const Object* const> objects, const Sample& sample) {
    overlaps_.start(objects, sample);
    objects_ = objects;
    taken_.assign(objects.size(), 0);
  }

  Outcome judge(const Detection& detection, int rank) {
    near_.clear();
    overlaps_.take(detection);
    for (size_t i = 0; i < objects_.size(); ++i) {
      const double iou = overlaps_.with(i);
      if (iou >= iou_threshold(0)) near_.push_back({i, iou});
    }
    Outcome outcome{.score = detection.score, .rank = rank};
    const auto* area = find_field<double>(detection.fields, kAreaField);
    for (int range = 0; range < kAreas; ++range) {
      const bool out_of_range = outside(area != nullptr ? *area : detection.box.w * detection.box.h, range);
      if (near_.empty()) {
        if (out_of_range) outcome.ignored |= Outcome::bit(range + 1, 0) - Outcome::bit(range, 0);
        continue;
      }
      for (int threshold = 0; threshold < kThresholds; ++threshold) {
        const uint64_t bit = Outcome::bit(range, threshold);
        if (take_best(range, threshold, /*ignored=*/false)) {
          outcome.hit |= bit;
        } else if (take_best(range, threshold, /*ignored=*/true) || out_of_range) {
          outcome.ignored |= bit;
        }
      }
    }
    return outcome;
  }

 private:
  struct Near {
    size_t object;
    double iou;
  };

  // Of equal overlaps the last wins. A crowd can be matched any number of times.
  bool take_best(int range, int threshold, bool ignored) {
    const uint64_t bit = Outcome::bit(range, threshold);
    const Near* best = nullptr;
    for (const Near& near : near_) {
      const Object& object = *objects_[near.object];
      const bool free = Overlaps::is_crowd(object) || (taken_[near.object] & bit) == 0;
      const double to_beat = best != nullptr ? best->iou : iou_threshold(threshold);
      if (free && is_ignored<Overlaps>(object, range) == ignored && near.iou >= to_beat) best = &near;
    }
    if (best != nullptr) taken_[best->object] |= bit;
    return best != nullptr;
  }

  Overlaps overlaps_;
  std::span<const Object* const> objects_;
  std::vector<uint64_t> taken_;
  std::vector<Near> near_;
};

// One class's objects and detections, each with its image's place in order of id.
struct ClassData {
  std::vector<const Object*> objects;
  std::vector<int> object_images;
  std::vector<std::pair<int, const Detection*>> detections;
};

std::vector<ClassData> group_by_class(const Dataset& truth, const std::vector<Detection>& detections) {
  std::vector<int> by_id(truth.samples.size());
  std::iota(by_id.begin(), by_id.end(), 0);
  std::ranges::stable_sort(by_id, [&](int a, int b) { return truth.samples[a].id < truth.samples[b].id; });
  std::vector<int> place(by_id.size());
  std::vector<ClassData> classes(truth.categories.size());
  for (int i = 0; i < std::ssize(by_id); ++i) {
    place[by_id[i]] = i;
    for (const Object& object : truth.samples[by_id[i]].objects) {
      classes[object.category].objects.push_back(&object);
      classes[object.category].object_images.push_back(i);
    }
  }
  for (const Detection& detection : detections) {
    classes[detection.category].detections.emplace_back(place[detection.image], &detection);
  }
  return classes;
}

// Best score first.
template <typename Overlaps>
std::vector<Outcome> judge_class(ClassData& data, const Dataset& truth, int max_detections) {
  std::ranges::stable_sort(data.detections, {},
                           [](const auto& entry) { return std::pair(entry.first, -entry.second->score); });
  std::vector<Outcome> outcomes;
  ImageMatcher<Overlaps> matcher;
  int current_image = -1;
  int rank = 0;
  for (const auto& [image, detection] : data.detections) {
    if (image != current_image) {
      const auto own = std::ranges::equal_range(data.object_images, image);
      matcher.start(std::span(data.objects).subspan(own.begin() - data.object_images.begin(), own.size()),
                    truth.samples[detection->image]);
      current_image = image;
      rank = 0;
    }
    if (rank < max_detections) outcomes.push_back(matcher.judge(*detection, rank++));
  }
  std::ranges::stable_sort(outcomes, std::greater(), &Outcome::score);
  return outcomes;
}

// One class at one area range and IoU threshold.
struct Curve {
  double ap = -1, recall_at_1 = -1, recall_at_10 = -1, recall = -1;
  std::vector<double> precision;  // at each recall point
};

Curve trace_curve(const std::vector<Outcome>& outcomes, uint64_t bit, double objects) {
  std::vector<double> precision;  // at each hit: between hits it only falls
  double counted = 0;
  double first = 0;
  double in_first_ten = 0;
  for (const Outcome& outcome : outcomes) {
    counted += (outcome.ignored & bit) == 0 ? 1 : 0;
    if ((outcome.hit & bit) == 0) continue;
    precision.push_back(static_cast<double>(precision.size() + 1) / (counted + std::numeric_limits<double>::epsilon()));
    first += outcome.rank < 1 ? 1 : 0;
    in_first_ten += outcome.rank < 10 ? 1 : 0;
  }
  for (size_t i = precision.size(); i > 1; --i) precision[i - 2] = std::max(precision[i - 2], precision[i - 1]);

  std::vector<double> points(kRecallPoints);
  size_t hit = 0;
  for (int point = 0; point < kRecallPoints; ++point) {
    while (hit < precision.size() && static_cast<double>(hit + 1) / objects < recall_point(point)) ++hit;
    points[point] = hit < precision.size() ? precision[hit] : 0;
  }
  return {std::accumulate(points.begin(), points.end(), 0.0) / kRecallPoints, first / objects, in_first_ten / objects,
          static_cast<double>(precision.size()) / objects, points};
}

using ClassCurves = std::array<std::array<Curve, kThresholds>, kAreas>;

template <typename Overlaps>
ClassCurves trace_class(ClassData& data, const Dataset& truth, int max_detections) {
  const std::vector<Outcome> outcomes = judge_class<Overlaps>(data, truth, max_detections);
  ClassCurves curves;
  for (int range = 0; range < kAreas; ++range) {
    const auto objects =
        std::ranges::count_if(data.objects, [&](const Object* o) { return !is_ignored<Overlaps>(*o, range); });
    for (int threshold = 0; objects > 0 && threshold < kThresholds; ++threshold) {
      curves[range][threshold] = trace_curve(outcomes, Outcome::bit(range, threshold), static_cast<double>(objects));
    }
  }
  return curves;
}

// Over the classes that have objects, and the thresholds [first, last).
double mean(std::span<const ClassCurves> classes, double Curve::* figure, int range, int first = 0,
            int last = kThresholds) {
  double sum = 0;
  int count = 0;
  for (const ClassCurves& curves : classes) {
    for (int threshold = first; threshold < last && curves[range][threshold].*figure >= 0; ++threshold) {
      sum += curves[range][threshold].*figure;
      ++count;
    }
  }
  return count > 0 ? sum / count : -1;
}

template <typename Overlaps>
CocoMetrics metrics_by(const Dataset& truth, const std::vector<Detection>& detections, int max_detections,
                       int threads) {
  std::vector<ClassData> data = group_by_class(truth, detections);
  std::vector<ClassCurves> all(data.size());
  parallel_each(data.size(), threads,
                [&](size_t i) { all[i] = trace_class<Overlaps>(data[i], truth, max_detections); });

  CocoMetrics metrics{
      .figures = {mean(all, &Curve::ap, 0), mean(all, &Curve::ap, 0, 0, 1), mean(all, &Curve::ap, 0, 5, 6),
                  mean(all, &Curve::ap, 1), mean(all, &Curve::ap, 2), mean(all, &Curve::ap, 3),
                  mean(all, &Curve::recall_at_1, 0), mean(all, &Curve::recall_at_10, 0), mean(all, &Curve::recall, 0),
                  mean(all, &Curve::recall, 1), mean(all, &Curve::recall, 2), mean(all, &Curve::recall, 3)}};
  for (const ClassCurves& curves : all) {
    metrics.class_ap.push_back(mean({&curves, 1}, &Curve::ap, 0));
    metrics.class_precision.push_back(curves[0][0].precision);
  }
  return metrics;
}

}  // namespace

double overlap(const Box& found, const Object& object) {
  const Box& truth = object.box;
  const double w = std::min(found.x + found.w, truth.x + truth.w) - std::max(found.x, truth.x);
  const double h = std::min(found.y + found.h, truth.y + truth.h) - std::max(found.y, truth.y);
  if (w <= 0 || h <= 0) return 0;
  const double both = w * h;
  return both / (object.crowd ? found.w * found.h : (found.w * found.h) + (truth.w * truth.h) - both);
}

CocoMetrics coco_metrics(const Dataset& truth, const std::vector<Detection>& detections, int max_detections,
                         int threads) {
  return metrics_by<BoxOverlaps>(truth, detections, max_detections, threads);
}

CocoMetrics mask_metrics(const Dataset& truth, const std::vector<Detection>& detections, int max_detections,
                         int threads) {
  return metrics_by<MaskOverlaps>(truth, detections, max_detections, threads);
}

int most_objects_of_a_class(const Dataset& truth) {
  int most = 0;
  std::vector<int> counts(truth.categories.size());
  for (const Sample& sample : truth.samples) {
    for (const Object& object : sample.objects) most = std::max(most, ++counts[object.category]);
    for (const Object& object : sample.objects) counts[object.category] = 0;
  }
  return most;
}

}  // namespace detr
