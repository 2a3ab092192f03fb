#include "predict/tiles.h"

#include <cmath>
#include <map>
#include <opencv2/core.hpp>

#include "base/messages.h"

namespace detr {
namespace {

// A picture or a tile that is less than this many times as large as another shows little more or less.
constexpr double kNotablyLarger = 1.4;

// Of a tile's side. An object up to this size lies whole in some tile.
constexpr double kTileOverlap = 1.0 / 3;

// Along a picture's long side.
constexpr double kFirstTiles = 4, kMostAutoTiles = 12, kMostGivenTiles = 200;

// Fainter detections would be thousands, and add nothing.
constexpr double kFaintestInTiles = 0.03;

cv::Rect2d rectangle_of_box(const Box& box) { return {box.x, box.y, box.w, box.h}; }
cv::Point middle_of(const Box& box) { return {cvRound(box.x + (box.w / 2)), cvRound(box.y + (box.h / 2))}; }

std::vector<cv::Range> overlapping_ranges(int length, int side) {
  if (length <= side) return {{0, length}};
  const int steps = cvCeil((length - side) / (side * (1 - kTileOverlap)));
  std::vector<cv::Range> ranges;
  for (int i = 0; i <= steps; ++i) {
    const int start = cvRound(1.0 * i * (length - side) / steps);
    ranges.emplace_back(start, start + side);
  }
  return ranges;
}

struct Sighting {
  Detection found;
  cv::Rect tile;
  bool is_cut;  // by its tile's edge
};

class TiledPicture {
 public:
  TiledPicture(const Predictor::Run& run, const Card& card, const cv::Mat& image, const std::vector<Word>& words)
      : run_(run),
        card_(card),
        image_(image),
        words_(words),
        whole_(run(image, words)),
        long_side_(std::max(image.cols, image.rows)) {}

  // Only what a picture shows tells many small things from an ordinary scene in many pixels.
  [[nodiscard]] std::vector<Detection> as_called_for() const {
    const double whole_ratio = size_ratio(whole_, image_.size());
    const double finest = std::max<double>(card_.sizes.picture_side, long_side_ / kMostAutoTiles);
    const auto side_for = [&](double wanted) { return cvRound(wanted < kNotablyLarger * finest ? finest : wanted); };
    int side = side_for(long_side_ / kFirstTiles);
    // The smallest objects are missed, so those found in two by two scenes seem hardly smaller than usual.
    if (whole_.empty() || whole_ratio * std::sqrt(zoom_of(side) / 2) > 1) return whole_;
    if (!tiles_show_more(side, whole_ratio)) return whole_;
    while (true) {
      std::vector<Detection> found = in_tiles(side);
      const double ratio = size_ratio(found, cv::Size(side, side));
      if (ratio == 0 || ratio * kNotablyLarger > 1 || side < kNotablyLarger * finest) return found;
      side = side_for(side * ratio);
    }
  }

  // Larger objects come from tiles of twice the side, and so on up to the whole.
  [[nodiscard]] std::vector<Detection> in_tiles(int finest) const {
    std::vector<Sighting> sightings;
    double least_side = 0;
    for (int side = finest; side == finest || side * kNotablyLarger < long_side_; side *= 2) {
      for (const cv::Range rows : overlapping_ranges(image_.rows, side)) {
        for (const cv::Range columns : overlapping_ranges(image_.cols, side)) {
          const cv::Rect tile(columns.start, rows.start, columns.size(), rows.size());
          add_sightings(detect_in_part(run_, image_, words_, tile), tile, least_side, sightings);
        }
      }
      least_side = side * kTileOverlap;
    }
    add_sightings(whole_, {{}, image_.size()}, least_side, sightings);
    return merged(std::move(sightings));
  }

 private:
  [[nodiscard]] double zoom_of(int tile_side) const {
    return std::clamp(1.0 * long_side_ / tile_side, 2.0, kFirstTiles);
  }

  // Objects that are too small get low scores, so doubtful detections count too.
  [[nodiscard]] bool is_likely(const Detection& one) const {
    constexpr double kShareOfThreshold = 0.3;
    return one.score >= kShareOfThreshold * card_.least_score() && card_.sizes.object_sides[one.category] > 0;
  }

  // How large it is in a picture of that size, against those of its class in training.
  [[nodiscard]] double size_ratio(const Detection& one, cv::Size2d size) const {
    return std::sqrt(one.box.w * one.box.h / size.area()) / card_.sizes.object_sides[one.category];
  }

  // The median of the likely ones, weighted by their scores. 0 of none.
  [[nodiscard]] double size_ratio(const std::vector<Detection>& found, cv::Size2d size) const {
    std::multimap<double, double> scores_by_ratio;
    double half = 0;
    for (const Detection& one : found) {
      if (!is_likely(one)) continue;
      scores_by_ratio.emplace(size_ratio(one, size), one.score);
      half += one.score / 2;
    }
    for (const auto& [ratio, score] : scores_by_ratio) {
      half -= score;
      if (half <= 0) return ratio;
    }
    return 0;
  }

  [[nodiscard]] cv::Rect tile_round(const Detection& one, int side) const {
    const cv::Size size(std::min(side, image_.cols), std::min(side, image_.rows));
    const cv::Point middle = middle_of(one.box);
    return {{std::clamp(middle.x - (side / 2), 0, image_.cols - size.width),
             std::clamp(middle.y - (side / 2), 0, image_.rows - size.height)},
            size};
  }

  // Smaller tiles cost more, and so must show more. Another is tried after a small gain, or if many hints lie
  // elsewhere.
  [[nodiscard]] bool tiles_show_more(int side, double whole_ratio) const {
    constexpr double kMoreScoreAZoom = 0.3;
    constexpr int kMostTries = 3;
    constexpr size_t kManyHints = 30;
    std::vector<Detection> hints = whole_;
    std::erase_if(hints, [&](const Detection& one) {
      return !is_likely(one) || size_ratio(one, image_.size()) * kNotablyLarger >= 1;
    });
    double lacking = kMoreScoreAZoom * zoom_of(side);
    for (int tries = 0; tries < kMostTries && (tries == 0 || !hints.empty()); ++tries) {
      const cv::Rect tile = tile_with_most(hints, side);
      const double gain = gain_in(tile, whole_ratio);
      lacking -= std::max(gain, 0.0);
      std::erase_if(hints, [&](const Detection& one) { return tile.contains(middle_of(one.box)); });
      if (lacking <= 0 || (gain <= 0 && hints.size() < kManyHints)) break;
    }
    return lacking <= 0;
  }

  [[nodiscard]] cv::Rect tile_with_most(const std::vector<Detection>& hints, int side) const {
    const auto hints_round = [&](const Detection& centre) {
      const cv::Rect tile = tile_round(centre, side);
      double sum = 0;
      for (const Detection& one : hints) sum += tile.contains(middle_of(one.box)) ? one.score : 0;
      return sum;
    };
    return tile_round(std::ranges::max(whole_, {}, hints_round), side);
  }

  // How much more score it has than the whole had there. If those objects were very small, no fewer are enough.
  [[nodiscard]] double gain_in(cv::Rect tile, double whole_ratio) const {
    const auto sure_in_tile = [&](std::vector<Detection> found) {
      std::erase_if(found, [&](const Detection& one) {
        return one.score < card_.least_score() || !tile.contains(middle_of(one.box));
      });
      return found;
    };
    const std::vector<Detection> before = sure_in_tile(whole_);
    const std::vector<Detection> after = sure_in_tile(detect_in_part(run_, image_, words_, tile));
    if (after.empty()) return 0;
    const double zoom = zoom_of(std::max(tile.width, tile.height));
    const bool very_small = whole_ratio > 0 && whole_ratio * std::sqrt(zoom) < 1;
    if (very_small && after.size() >= before.size()) return INFINITY;
    // Seen too closely, one object can look like several.
    const auto is_no_part = [&](const Detection& one) {
      return std::ranges::none_of(whole_, [&](const Detection& known) {
        const cv::Rect2d box = rectangle_of_box(known.box);
        return known.score > one.score && box.area() > 2 * one.box.w * one.box.h && box.contains(middle_of(one.box));
      });
    };
    double gain = 0;
    for (const Detection& one : before) gain -= one.score * std::sqrt(zoom);
    for (const Detection& one : after) gain += is_no_part(one) ? one.score : 0;
    return gain;
  }

  void add_sightings(std::vector<Detection> found, cv::Rect tile, double least_side,
                     std::vector<Sighting>& sightings) const {
    constexpr double kAtEdge = 0.01;  // of a tile's side
    for (Detection& one : found) {
      if (one.score < kFaintestInTiles || std::max(one.box.w, one.box.h) < least_side) continue;
      const auto meets_inner_edge = [&](double start, double length, int first, int side, int end) {
        return (first > 0 && start < first + (kAtEdge * side)) ||
               (first + side < end && start + length > first + ((1 - kAtEdge) * side));
      };
      const bool across = meets_inner_edge(one.box.x, one.box.w, tile.x, tile.width, image_.cols);
      const bool down = meets_inner_edge(one.box.y, one.box.h, tile.y, tile.height, image_.rows);
      // The next tile has all of that, and more.
      if ((across && one.box.w < kTileOverlap * tile.width) || (down && one.box.h < kTileOverlap * tile.height))
        continue;
      if (across || down) one.score /= 2;
      sightings.push_back({std::move(one), tile, across || down});
    }
  }

  // Within a tile the model has told its objects apart already.
  static std::vector<Detection> merged(std::vector<Sighting> sightings) {
    constexpr double kSameIou = 0.5;
    constexpr double kWithin = 0.7;
    std::ranges::stable_sort(sightings, std::greater(), [](const Sighting& one) { return one.found.score; });
    std::map<int, std::vector<const Sighting*>> kept;
    std::vector<Detection> found;
    for (const Sighting& one : sightings) {
      const cv::Rect2d box = rectangle_of_box(one.found.box);
      const auto is_same = [&](const Sighting* better) {
        const cv::Rect2d other = rectangle_of_box(better->found.box);
        const double shared = (box & other).area();
        return better->tile != one.tile && (shared > kSameIou * (box.area() + other.area() - shared) ||
                                            (one.is_cut && shared > kWithin * box.area()));
      };
      if (std::ranges::any_of(kept[one.found.category], is_same)) continue;
      kept[one.found.category].push_back(&one);
      found.push_back(one.found);
    }
    return found;
  }

  const Predictor::Run& run_;
  const Card& card_;
  const cv::Mat& image_;
  const std::vector<Word>& words_;
  std::vector<Detection> whole_;
  int long_side_;
};

}  // namespace

std::vector<Detection> detect_in_part(const Predictor::Run& run, const cv::Mat& image, const std::vector<Word>& words,
                                      cv::Rect part, int margin) {
  cv::Mat tile;
  cv::copyMakeBorder(image(part), tile, margin, margin, margin, margin, cv::BORDER_CONSTANT | cv::BORDER_ISOLATED,
                     cv::Scalar::all(255));
  const cv::Rect2d own({}, tile.size());
  const cv::Point2d corner(part.x - margin, part.y - margin);
  std::vector<Word> shown = words;
  for (Word& word : shown) word.box = {word.box.x - corner.x, word.box.y - corner.y, word.box.w, word.box.h};
  std::erase_if(shown, [&](const Word& word) { return (rectangle_of_box(word.box) & own).empty(); });
  std::vector<Detection> found = run(tile, shown);
  const Placement back{
      {0, 0, own.width, own.height}, {corner.x, corner.y, own.width, own.height}, image.cols, image.rows};
  for (Detection& one : found) {
    one.box = {one.box.x + corner.x, one.box.y + corner.y, one.box.w, one.box.h};
    one.fields = placed(one.fields, back);
  }
  return found;
}

bool is_large_for(const Card& card, cv::Size size, int tiles) {
  const int side = std::max(size.width, size.height);
  if (tiles != kAutoTiles) return tiles != kNoTiles && side > tiles;
  const double like_the_learned = card.sizes.in_tiles ? side : std::sqrt(1.0 * size.width * size.height);
  return card.sizes.picture_side > 0 && like_the_learned > kNotablyLarger * card.sizes.picture_side;
}

std::vector<Detection> detect_in_tiles(const Predictor::Run& run, const Card& card, const cv::Mat& image,
                                       const std::vector<Word>& words, int tiles) {
  if (tiles != kAutoTiles && std::max(image.cols, image.rows) > kMostGivenTiles * tiles) {
    throw InputError(
        "tiles: expected at most {} along a picture's side, and {} x {} pixels need more of {}.\nGive larger ones.",
        kMostGivenTiles, image.cols, image.rows, tiles);
  }
  const TiledPicture picture(run, card, image, words);
  if (tiles != kAutoTiles) return picture.in_tiles(tiles);
  return card.sizes.in_tiles ? picture.in_tiles(card.sizes.picture_side) : picture.as_called_for();
}

}  // namespace detr
