#include "predict/detections.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace detr {
namespace {

// Without softmax, as many pairs are kept as there are queries, and at least this many.
constexpr size_t kFewestDetections = 200;

struct ScoredLogit {
  double score;
  size_t index;
};

double or_zero(double number) { return std::isnan(number) ? 0 : number; }

// The last logit is "no object".
std::vector<ScoredLogit> best_of_each_query(std::span<const float> logits, size_t width) {
  std::vector<ScoredLogit> best;
  for (size_t first = 0; first < logits.size(); first += width) {
    const std::span own = logits.subspan(first, width);
    const auto top = std::max_element(own.begin(), own.end() - 1);
    double total = 0;
    for (const double logit : own) total += std::exp(logit - *top);
    best.push_back({or_zero(1 / total), first + (top - own.begin())});
  }
  return best;
}

std::vector<ScoredLogit> each_pair(std::span<const float> logits) {
  std::vector<ScoredLogit> pairs;
  pairs.reserve(logits.size());
  for (const double logit : logits) pairs.push_back({or_zero(1 / (1 + std::exp(-logit))), pairs.size()});
  return pairs;
}

}  // namespace

void add_detection(std::vector<Detection>& found, std::span<const float, 4> box, double score, int category,
                   const Card& card, int width, int height) {
  std::array<double, 4> corners{};
  for (size_t i = 0; i < corners.size(); ++i) {
    corners[i] = or_zero(box[i % 2] + ((i < 2 ? -0.5 : 0.5) * box[2 + (i % 2)]));
    if (card.clips_boxes) corners[i] = std::clamp(corners[i], 0.0, 1.0);
  }
  const auto [left, top, right, bottom] = corners;
  const Box pixels{left * width, top * height, (right - left) * width, (bottom - top) * height};
  if (pixels.w > 0 && pixels.h > 0 && std::isfinite(pixels.w * pixels.h)) found.push_back({pixels, score, category, 0});
}

std::vector<Detection> detections_of(std::span<const float> logits, std::span<const float> boxes, const Card& card,
                                     int width, int height) {
  const size_t classes = card.classes.size() + (card.softmax ? 1 : 0);
  std::vector<ScoredLogit> all = card.softmax ? best_of_each_query(logits, classes) : each_pair(logits);
  const std::span kept(all.data(), std::min(all.size(), std::max(logits.size() / classes, kFewestDetections)));
  const auto order = [](const ScoredLogit& one) { return std::pair(-one.score, one.index); };
  std::ranges::nth_element(all, all.begin() + std::ssize(kept), {}, order);
  std::ranges::sort(kept, {}, order);
  std::vector<Detection> found;
  for (const auto& [score, index] : kept) {
    add_detection(found, boxes.subspan(index / classes * 4).first<4>(), score, static_cast<int>(index % classes), card,
                  width, height);
  }
  return found;
}

}  // namespace detr
