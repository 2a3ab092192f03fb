#include "predict/detections.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "data/mask_spans.h"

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

Fields fields_of_query(int64_t query, std::span<const FieldValues> all, const Card& card, int width, int height) {
  Fields fields;
  for (const auto& [values, rows, columns] : all) {
    const std::string& name = card.fields.at(fields.size());
    const FieldValues own{values.subspan(query * rows * columns, rows * columns), rows, columns};
    fields.emplace_back(name,
                        name == kMaskField ? Field(mask_of_logits(own, width, height)) : Field(double{own.values[0]}));
  }
  return fields;
}

// For each column, the rows from its first logit above 0 to past its last.
std::vector<std::pair<int64_t, int64_t>> rows_inside(const FieldValues& logits) {
  std::vector<std::pair<int64_t, int64_t>> inside(logits.columns, {logits.rows, 0});
  for (int64_t row = 0; row < logits.rows; ++row) {
    for (int64_t column = 0; column < logits.columns; ++column) {
      if (logits.values[(row * logits.columns) + column] > 0)
        inside[column] = {std::min(inside[column].first, row), row + 1};
    }
  }
  return inside;
}

}  // namespace

// Down a column of pixels the logits are linear between two rows, so only the crossings of 0 are worked out.
Mask mask_of_logits(const FieldValues& logits, int width, int height) {
  require_mask_size(width, height);
  const auto inside = rows_inside(logits);
  PixelSpans spans;
  for (int x = 0; x < width; ++x) {
    const double place = std::max(((x + 0.5) * static_cast<double>(logits.columns) / width) - 0.5, 0.0);
    const auto left = static_cast<int64_t>(place);
    const int64_t right = std::min(left + 1, logits.columns - 1);
    const auto logit_at = [&](int64_t row) {
      const double first = logits.values[(row * logits.columns) + left];
      return first + ((logits.values[(row * logits.columns) + right] - first) * (place - static_cast<double>(left)));
    };
    // Between that row and the one above.
    const auto crossing = [&](int64_t row) {
      if (row == 0 || row == logits.rows) return row == 0 ? 0 : height;
      const double edge =
          static_cast<double>(row) - 0.5 + or_zero(logit_at(row - 1) / (logit_at(row - 1) - logit_at(row)));
      return static_cast<int>(
          std::clamp<double>(std::ceil((edge * height / static_cast<double>(logits.rows)) - 0.5), 0, height));
    };
    const int64_t end = std::max(inside[left].second, inside[right].second);
    for (int64_t row = std::min(inside[left].first, inside[right].first); row < end; ++row) {
      const int64_t first = row;
      while (row < end && logit_at(row) > 0) ++row;
      if (row > first) add_strip(spans, height, {x, crossing(first), crossing(row)});
    }
  }
  return mask_of_spans(width, height, spans);
}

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
                                     int width, int height, std::span<const FieldValues> fields) {
  const size_t classes = card.classes.size() + (card.softmax ? 1 : 0);
  std::vector<ScoredLogit> all = card.softmax ? best_of_each_query(logits, classes) : each_pair(logits);
  const std::span kept(all.data(), std::min(all.size(), std::max(logits.size() / classes, kFewestDetections)));
  const auto order = [](const ScoredLogit& one) { return std::pair(-one.score, one.index); };
  std::ranges::nth_element(all, all.begin() + std::ssize(kept), {}, order);
  std::ranges::sort(kept, {}, order);
  std::vector<Detection> found;
  std::map<int64_t, size_t> first_of_query;
  for (const auto& [score, index] : kept) {
    const size_t count = found.size();
    add_detection(found, boxes.subspan(index / classes * 4).first<4>(), score, static_cast<int>(index % classes), card,
                  width, height);
    if (fields.empty() || found.size() == count) continue;
    const auto [first, is_new] = first_of_query.try_emplace(static_cast<int64_t>(index / classes), count);
    found.back().fields =
        is_new ? fields_of_query(first->first, fields, card, width, height) : found[first->second].fields;
  }
  return found;
}

}  // namespace detr
