#include "data/batching/photographs.h"

#include <algorithm>
#include <cmath>
#include <opencv2/imgproc.hpp>

#include "data/batching/augment.h"
#include "data/images/image.h"
#include "data/images/prepare.h"

namespace detr {
namespace {

// Of an object that is cut more than this, too little is left to learn from.
constexpr double kLeastShareShown = 0.25;

// A part of an image, which may reach past its edges, and where that goes in the result.
struct Piece {
  const Sample* sample;
  cv::Rect2d from, to;

  [[nodiscard]] Placement within(const Sample& result) const {
    return {{from.x, from.y, from.width, from.height}, {to.x, to.y, to.width, to.height}, result.width, result.height};
  }
};

cv::Rect2d whole_of(const Sample& sample) { return {0, 0, 1.0 * sample.width, 1.0 * sample.height}; }
cv::Rect2d rectangle_of(const Object& object) { return {object.box.x, object.box.y, object.box.w, object.box.h}; }

// A smaller one lies within `area`, and a larger one round it.
cv::Rect2d at_random_in(const cv::Rect2d& area, cv::Size2d size, Random& random) {
  const double x = area.x + (random.uniform(0, 1) * (area.width - size.width));
  return {x, area.y + (random.uniform(0, 1) * (area.height - size.height)), size.width, size.height};
}

// SSD's (Liu et al., 2016): a part that holds the middle of an object, and overlaps that by at least a chosen IoU.
cv::Rect2d iou_crop(const Sample& sample, const cv::Rect2d& area, Random& random) {
  constexpr int kTries = 40;
  for (const double least : {random.pick(std::array{0.0, 0.1, 0.3, 0.5, 0.7, 0.9}), 0.0}) {
    for (int i = 0; i < kTries; ++i) {
      const cv::Point2d shares{random.uniform(0.3, 1), random.uniform(0.3, 1)};
      const cv::Rect2d part = at_random_in(area, {area.width * shares.x, area.height * shares.y}, random);
      const auto suits = [&](const Object& object) {
        const cv::Rect2d box = rectangle_of(object);
        const double shared = (box & part).area();
        return part.contains((box.tl() + box.br()) / 2) && shared >= least * (box.area() + part.area() - shared);
      };
      if (shares.x <= 2 * shares.y && shares.y <= 2 * shares.x && std::ranges::any_of(sample.objects, suits))
        return part;
    }
  }
  return area;
}

// Most tiles lie round an object, since a large picture may have few.
cv::Rect2d whole_or_tile(const Sample& sample, int side, Random& random) {
  constexpr double kShareRoundObjects = 0.75;
  if (side == 0) return whole_of(sample);
  const cv::Size2d size(std::min(side, sample.width), std::min(side, sample.height));
  if (sample.objects.empty() || !random.chance(kShareRoundObjects)) return at_random_in(whole_of(sample), size, random);
  const cv::Rect2d tile = at_random_in(rectangle_of(random.pick(sample.objects)), size, random);
  return {std::clamp(tile.x, 0.0, sample.width - size.width), std::clamp(tile.y, 0.0, sample.height - size.height),
          size.width, size.height};
}

Piece zoomed_and_cropped(const Sample& sample, const Augmentation& augmentation, Random& random) {
  constexpr double kMostZoomOut = 4;
  cv::Rect2d area = whole_or_tile(sample, augmentation.tile, random);
  const double longest = std::max(area.width, area.height);
  if (happens(augmentation.zoom_out, random))
    area = at_random_in(area, area.size() * random.uniform(1, kMostZoomOut), random);
  if (happens(augmentation.iou_crop, random)) area = iou_crop(sample, area, random);
  const double scale = std::min(1.0, longest / std::max(area.width, area.height));
  return {&sample,
          area,
          {0, 0, std::max(std::round(area.width * scale), 1.0), std::max(std::round(area.height * scale), 1.0)}};
}

// Four images meet at a point, each at half its size or more.
std::vector<Piece> mosaic_of(const Sample& sample, std::span<const Sample* const> companions, int tile,
                             Random& random) {
  const cv::Point2d far = whole_or_tile(sample, tile, random).size();
  const cv::Point2d middle{std::round(far.x * random.uniform(0.3, 0.7)), std::round(far.y * random.uniform(0.3, 0.7))};
  std::vector<Piece> pieces;
  for (const cv::Point2d corner : {cv::Point2d(), cv::Point2d(far.x, 0), cv::Point2d(0, far.y), far}) {
    const Sample* shown = pieces.empty() ? &sample : random.pick(companions);
    const cv::Rect2d to(corner, middle);
    if (to.empty()) continue;
    const cv::Rect2d area = whole_or_tile(*shown, tile, random);
    const double most = std::min(area.width / to.width, area.height / to.height);
    pieces.push_back({shown, at_random_in(area, to.size() * (most * random.uniform(0.6, 1)), random), to});
  }
  return pieces;
}

// Of BGR and 1: a turn of the hue about the grey axis, and another saturation, contrast and brightness.
cv::Matx34f random_colours(Random& random) {
  const double angle = random.uniform(-0.3, 0.3);
  const double saturation = random.uniform(0.5, 1.5);
  const double contrast = random.uniform(0.6, 1.4);
  const double brightness = random.uniform(0.8, 1.2);
  const cv::Matx33d grey = cv::Matx33d::all(1.0 / 3);
  const cv::Matx33d quarter_turn = cv::Matx33d(0, -1, 1, 1, 0, -1, -1, 1, 0) * std::sqrt(1.0 / 3);
  const cv::Matx33d mixing =
      grey + ((((cv::Matx33d::eye() - grey) * std::cos(angle)) + (quarter_turn * std::sin(angle))) * saturation);
  cv::Matx34f colours = cv::Matx34f::all(static_cast<float>(brightness * (1 - contrast) * 128));
  for (int i = 0; i < 9; ++i) colours(i / 3, i % 3) = static_cast<float>(brightness * contrast * mixing.val[i]);
  return colours;
}

class Collage final : public ImageSource {
 public:
  Collage(std::vector<Piece> pieces, std::optional<cv::Matx34f> colours)
      : pieces_(std::move(pieces)), colours_(colours) {}

  [[nodiscard]] cv::Mat image(const Sample& sample) const override {
    cv::Mat canvas(sample.height, sample.width, CV_8UC3, cv::Scalar::all(0));
    for (const Piece& piece : pieces_) {
      const cv::Mat source = read_image(*piece.sample, Colour::kBgr);
      const cv::Rect2d shown = piece.from & whole_of(*piece.sample);
      const auto in_pixels = [](const cv::Rect2d& box, const cv::Mat& image) {
        return cv::Rect(cv::Point(box.tl()), cv::Point(box.br())) & cv::Rect({}, image.size());
      };
      const cv::Rect from = in_pixels(shown, source);
      const auto [x, y, w, h] = placed(Box{shown.x, shown.y, shown.width, shown.height}, piece.within(sample));
      const cv::Rect to = in_pixels({x, y, w, h}, canvas);
      if (from.empty() || to.empty()) continue;
      cv::Mat pixels = resized(source(from), to.size());
      if (colours_) cv::transform(pixels, pixels, *colours_);
      pixels.copyTo(canvas(to));
    }
    return canvas;
  }

 private:
  std::vector<Piece> pieces_;
  std::optional<cv::Matx34f> colours_;
};

}  // namespace

bool changes_photographs(const Augmentation& augmentation) {
  return augmentation.colour + augmentation.zoom_out + augmentation.iou_crop + augmentation.mosaic + augmentation.tile >
         0;
}

Augmentation calmed(Augmentation augmentation) {
  augmentation.colour = augmentation.zoom_out = augmentation.iou_crop = augmentation.mosaic = 0;
  augmentation.min_scale = augmentation.max_scale = 1;
  return augmentation;
}

Sample as_changed_photograph(const Sample& sample, std::span<const Sample* const> companions,
                             const Augmentation& augmentation, Random& random) {
  const std::vector<Piece> pieces = happens(augmentation.mosaic, random)
                                        ? mosaic_of(sample, companions, augmentation.tile, random)
                                        : std::vector{zoomed_and_cropped(sample, augmentation, random)};
  const auto colours = happens(augmentation.colour, random) ? std::optional(random_colours(random)) : std::nullopt;
  if (!colours && pieces.size() == 1 && pieces[0].from == whole_of(sample)) return sample;

  Sample changed{.name = sample.name, .source = std::make_shared<Collage>(pieces, colours)};
  for (const Piece& piece : pieces) {
    changed.width = std::max(changed.width, cvRound(piece.to.br().x));
    changed.height = std::max(changed.height, cvRound(piece.to.br().y));
  }
  for (const Piece& piece : pieces) {
    for (const Object& object : piece.sample->objects) {
      if ((rectangle_of(object) & piece.from).area() < kLeastShareShown * rectangle_of(object).area()) continue;
      if (auto moved = placed(object, piece.within(changed))) changed.objects.push_back(std::move(*moved));
    }
  }
  return changed;
}

}  // namespace detr
