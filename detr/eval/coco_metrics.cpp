// Equality with pycocotools rests on its order of ties (by image id, then as given), NumPy's linspace, and the
// epsilon in its precision.
#include "detr/eval/coco_metrics.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "base/messages.h"
#include "base/parallel.h"
#include "data/annotations/shapes.h"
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
    size_ = {sample.width, sample.height};
    for (const Object* object : objects) {
      objects_.push_back(region_of(object->fields, object->box));
      objects_.back().is_crowd = is_crowd(*object);
    }
  }

  void take(const Detection& detection) {
    if (!objects_.empty()) found_ = region_of(detection.fields, detection.box);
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

  // Its mask, or else its box.
  Region region_of(const Fields& fields, const Box& box) try {
    const Mask* mask = find_mask(fields);
    const std::pair size = mask != nullptr ? std::pair(mask->width, mask->height) : size_;
    if (std::min(size.first, size.second) == 0)
      throw InputError("expected the image's width and height, which polygons need.");
    if (std::min(size_.first, size_.second) == 0) size_ = size;
    if (size != size_) {
      throw InputError("expected {} x {} pixels, as the image or its other masks have, found {} x {}.", size_.first,
                       size_.second, size.first, size.second);
    }
    Region region{mask != nullptr ? spans_of(*mask) : spans_of({size.first, size.second, {outline_of_box(box)}})};
    region.area = count_pixels(region.spans);
    return region;
  } catch (const InputError& error) {
    throw InputError("a mask of the image with id {}: {}\nFix or remove it.", to_json_text(sample_->id), error.what());
  }

  const Sample* sample_ = nullptr;
  std::pair<int, int> size_;  // width and height; the first mask's if the sample has none
  std::vector<Region> objects_;
  Region found_;
};

// A detection is judged in each area range at each IoU threshold, and each such case is a bit.
constexpr uint64_t case_bit(int range, int threshold) { return uint64_t{1} << ((range * kThresholds) + threshold); }
constexpr uint64_t cases_of_range(int range) { return case_bit(range + 1, 0) - case_bit(range, 0); }
constexpr uint64_t kAllCases = case_bit(kAreas, 0) - 1;

uint64_t cases_outside(double area) {
  uint64_t cases = 0;
  for (int range = 0; range < kAreas; ++range) cases |= outside(area, range) ? cases_of_range(range) : 0;
  return cases;
}

uint64_t cases_reached(double iou) {
  int reached = 0;
  for (int threshold = 0; threshold < kThresholds; ++threshold) reached += iou >= iou_threshold(threshold) ? 1 : 0;
  uint64_t cases = 0;
  for (int range = 0; range < kAreas; ++range) cases |= case_bit(range, reached) - case_bit(range, 0);
  return cases;
}

template <typename Overlaps>
uint64_t cases_ignored(const Object& object) {
  return Overlaps::is_crowd(object) ? kAllCases : cases_outside(object.area);
}

// What became of one detection in each case.
struct Outcome {
  uint64_t hit = 0, ignored = 0;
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

  Outcome judge(const Detection& detection) {
    near_.clear();
    overlaps_.take(detection);
    for (size_t i = 0; i < objects_.size(); ++i) {
      const double iou = overlaps_.with(i);
      if (iou >= iou_threshold(0)) near_.emplace_back(iou, i);
    }
    if (near_.size() > 1) std::ranges::sort(near_, std::greater());  // of equal overlaps the last wins
    const uint64_t hit = take_best(kAllCases, /*ignored=*/false);
    const auto* area = find_field<double>(detection.fields, kAreaField);
    const uint64_t out_of_range = cases_outside(area != nullptr ? *area : detection.box.w * detection.box.h);
    return {hit, take_best(kAllCases & ~hit, /*ignored=*/true) | (out_of_range & ~hit)};
  }

 private:
  // Gives those of the cases in which it found an object. A crowd can be matched any number of times.
  uint64_t take_best(uint64_t cases, bool ignored) {
    uint64_t matched = 0;
    for (const auto& [iou, index] : near_) {
      const Object& object = *objects_[index];
      const uint64_t of_kind = ignored ? cases_ignored<Overlaps>(object) : ~cases_ignored<Overlaps>(object);
      const uint64_t won = cases & ~matched & cases_reached(iou) & of_kind & ~taken_[index];
      if (!Overlaps::is_crowd(object)) taken_[index] |= won;
      matched |= won;
    }
    return matched;
  }

  Overlaps overlaps_;
  std::span<const Object* const> objects_;
  std::vector<uint64_t> taken_;
  std::vector<std::pair<double, size_t>> near_;  // an IoU and its object
};

// Every detection has a slot. A class's slots adjoin, in the order of ties.
struct Slots {
  std::vector<size_t> image_starts, class_starts;
  std::vector<int> images;                    // in order of id
  std::vector<std::pair<int, int>> by_image;  // each detection's index and slot
};

Slots make_slots(const Dataset& truth, const std::vector<Detection>& detections) {
  Slots slots{std::vector<size_t>(truth.samples.size() + 1), std::vector<size_t>(truth.categories.size() + 1),
              std::vector<int>(truth.samples.size()), std::vector<std::pair<int, int>>(detections.size())};
  std::iota(slots.images.begin(), slots.images.end(), 0);
  std::ranges::stable_sort(slots.images, [&](int a, int b) { return truth.samples[a].id < truth.samples[b].id; });
  for (const Detection& detection : detections) {
    ++slots.image_starts[detection.image + 1];
    ++slots.class_starts[detection.category + 1];
  }
  for (auto* starts : {&slots.image_starts, &slots.class_starts})
    std::partial_sum(starts->begin(), starts->end(), starts->begin());
  std::vector<size_t> next = slots.image_starts;
  for (int i = 0; i < std::ssize(detections); ++i)
    slots.by_image[next[detections[i].image]++] = {i, detections[i].category};
  next = slots.class_starts;
  for (const int image : slots.images) {
    for (size_t i = slots.image_starts[image]; i < slots.image_starts[image + 1]; ++i)
      slots.by_image[i].second = static_cast<int>(next[slots.by_image[i].second]++);
  }
  return slots;
}

// By slot.
struct Judged {
  std::vector<double> scores;
  std::vector<int> ranks;             // among its image's detections of its class
  std::vector<Outcome> boxes, masks;  // no masks unless they are scored
};

// Goes image by image, as detections lie in memory: class by class, most of the time would go on fetching them.
class ImageJudge {
 public:
  ImageJudge(Judged& judged, int max_detections) : judged_(&judged), max_detections_(max_detections) {}

  void judge(const Sample& sample, const std::vector<Detection>& all, std::span<const std::pair<int, int>> own) {
    objects_.clear();
    for (const Object& object : sample.objects) objects_.push_back(&object);
    std::ranges::sort(objects_, {}, [](const Object* object) { return std::pair(object->category, object); });
    found_.clear();
    for (const auto [index, slot] : own) found_.push_back({&all[index], all[index].score, all[index].category, slot});
    std::ranges::sort(found_, {}, [](const Found& one) { return std::tuple(one.category, -one.score, one.slot); });
    const bool masks = !judged_->masks.empty();
    int rank = 0;
    for (size_t i = 0; i < found_.size(); ++i, ++rank) {
      const auto [detection, score, category, slot] = found_[i];
      if (i == 0 || category != found_[i - 1].category) {
        const std::span<const Object* const> objects =
            std::ranges::equal_range(objects_, category, {}, &Object::category);
        boxes_.start(objects, sample);
        if (masks) masks_.start(objects, sample);
        rank = 0;
      }
      constexpr Outcome kPastLimit{.ignored = kAllCases};
      judged_->scores[slot] = score;
      judged_->ranks[slot] = rank;
      judged_->boxes[slot] = rank < max_detections_ ? boxes_.judge(*detection) : kPastLimit;
      if (masks) judged_->masks[slot] = rank < max_detections_ ? masks_.judge(*detection) : kPastLimit;
    }
  }

 private:
  struct Found {
    const Detection* detection;
    double score;
    int category, slot;
  };

  Judged* judged_;
  int max_detections_;
  std::vector<const Object*> objects_;
  std::vector<Found> found_;
  ImageMatcher<BoxOverlaps> boxes_;
  ImageMatcher<MaskOverlaps> masks_;
};

void judge_images(const Dataset& truth, const std::vector<Detection>& detections, const Slots& slots, Judged& judged,
                  int max_detections, int threads) {
  // A few long stretches, so that threads seldom write to one cache line.
  const size_t images = slots.images.size();
  const size_t tasks = size_t{8} * std::max(threads, 1);
  parallel_each(tasks, threads, [&](size_t task) {
    ImageJudge judge(judged, max_detections);
    for (size_t i = task * images / tasks; i < (task + 1) * images / tasks; ++i) {
      const int image = slots.images[i];
      const size_t first = slots.image_starts[image];
      judge.judge(truth.samples[image], detections,
                  std::span(slots.by_image).subspan(first, slots.image_starts[image + 1] - first));
    }
  });
}

// A detection that, in an area range, hits, or is ignored at only some thresholds. Most do neither.
struct Notable {
  Outcome outcome;
  int rank;
  int misses_before;  // of the other detections, which miss at every threshold
};

// Best score first.
using SlotOrder = std::vector<std::pair<double, int>>;

std::vector<Notable> notable_in(const SlotOrder& order, const std::vector<Outcome>& outcomes,
                                const std::vector<int>& ranks, int range) {
  const uint64_t all = cases_of_range(range);
  std::vector<Notable> notable;
  int misses = 0;
  for (const auto& [score, slot] : order) {
    const uint64_t ignored = outcomes[slot].ignored & all;
    const uint64_t hit = outcomes[slot].hit & all;
    if (hit != 0 || (ignored != 0 && ignored != all)) notable.push_back({outcomes[slot], ranks[slot], misses});
    misses += (hit | ignored) == 0 ? 1 : 0;
  }
  return notable;
}

// One class at one area range and IoU threshold.
struct Curve {
  double ap = -1, recall_at_1 = -1, recall_at_10 = -1, recall = -1;
  std::vector<double> precision;  // at each recall point
};

Curve trace_curve(const std::vector<Notable>& notable, uint64_t bit, double objects) {
  std::vector<double> precision;  // at each hit: between hits it only falls
  precision.reserve(notable.size());
  int counted = 0;
  double first = 0;
  double in_first_ten = 0;
  for (const auto& [outcome, rank, misses_before] : notable) {
    counted += (outcome.ignored & bit) == 0 ? 1 : 0;
    if ((outcome.hit & bit) == 0) continue;
    precision.push_back(static_cast<double>(precision.size() + 1) /
                        (misses_before + counted + std::numeric_limits<double>::epsilon()));
    first += rank < 1 ? 1 : 0;
    in_first_ten += rank < 10 ? 1 : 0;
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

using AreaCounts = std::array<int64_t, kAreas>;

// For each class, the objects that are to be found.
template <typename Overlaps>
std::vector<AreaCounts> count_objects(const Dataset& truth) {
  std::vector<AreaCounts> counts(truth.categories.size());
  for (const Sample& sample : truth.samples) {
    for (const Object& object : sample.objects) {
      for (int range = 0; range < kAreas; ++range)
        counts[object.category][range] += (cases_ignored<Overlaps>(object) & case_bit(range, 0)) == 0 ? 1 : 0;
    }
  }
  return counts;
}

ClassCurves trace_class(const SlotOrder& order, const std::vector<Outcome>& outcomes, const std::vector<int>& ranks,
                        const AreaCounts& objects) {
  ClassCurves curves;
  for (int range = 0; range < kAreas; ++range) {
    if (objects[range] == 0) continue;
    const std::vector<Notable> notable = notable_in(order, outcomes, ranks, range);
    for (int threshold = 0; threshold < kThresholds; ++threshold)
      curves[range][threshold] = trace_curve(notable, case_bit(range, threshold), static_cast<double>(objects[range]));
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

CocoMetrics summary_of(const std::vector<ClassCurves>& all) {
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

CocoScores coco_scores(const Dataset& truth, const std::vector<Detection>& detections, int max_detections,
                       int threads) {
  const bool masks = has_masks(truth) && has_masks(detections);
  const size_t count = detections.size();
  const Slots slots = make_slots(truth, detections);
  Judged judged{std::vector<double>(count), std::vector<int>(count), std::vector<Outcome>(count),
                std::vector<Outcome>(masks ? count : 0)};
  judge_images(truth, detections, slots, judged, max_detections, threads);

  const std::vector<AreaCounts> box_objects = count_objects<BoxOverlaps>(truth);
  const std::vector<AreaCounts> mask_objects = masks ? count_objects<MaskOverlaps>(truth) : std::vector<AreaCounts>();
  std::vector<ClassCurves> box_curves(box_objects.size());
  std::vector<ClassCurves> mask_curves(mask_objects.size());
  parallel_each(box_curves.size(), threads, [&](size_t i) {
    SlotOrder order;
    order.reserve(slots.class_starts[i + 1] - slots.class_starts[i]);
    for (size_t slot = slots.class_starts[i]; slot < slots.class_starts[i + 1]; ++slot)
      order.emplace_back(judged.scores[slot], static_cast<int>(slot));
    std::ranges::stable_sort(order, std::greater(), &SlotOrder::value_type::first);
    box_curves[i] = trace_class(order, judged.boxes, judged.ranks, box_objects[i]);
    if (masks) mask_curves[i] = trace_class(order, judged.masks, judged.ranks, mask_objects[i]);
  });
  return {summary_of(box_curves), masks ? std::optional(summary_of(mask_curves)) : std::nullopt};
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
