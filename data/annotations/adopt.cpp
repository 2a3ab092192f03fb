#include "data/annotations/adopt.h"

#include <cmath>

#include "data/images/image.h"

namespace detr {
namespace {

class HeldImage final : public ImageSource {
 public:
  explicit HeldImage(cv::Mat pixels) : pixels_(std::move(pixels)) {}
  [[nodiscard]] cv::Mat image(const Sample& /*sample*/) const override { return pixels_; }

 private:
  cv::Mat pixels_;
};

void check_objects(Sample& sample, size_t classes, BoxRepair& repair) {
  const std::vector<Object> given = std::exchange(sample.objects, {});
  for (size_t i = 0; i < given.size(); ++i) {
    const auto place = [&] { return fmt::format("{}: object {}", sample.name, i); };
    Object object = given[i];
    if (object.category < 0 || std::cmp_greater_equal(object.category, classes)) {
      throw InputError("{}: expected a category that is an index into the {} of the data set, found {}.", place(),
                       classes, object.category);
    }
    if (!std::isfinite(object.box.x + object.box.y + object.box.w + object.box.h)) {
      throw InputError("{}: expected a box of finite numbers.", place());
    }
    require_room_for_object(sample, place);
    const std::optional<Box> box = repair.check(object.box, sample, place);
    if (!box) continue;
    object.box = *box;
    if (const Mask* mask = find_mask(object.fields);
        mask != nullptr && (mask->width != sample.width || mask->height != sample.height)) {
      throw InputError(
          "{}: expected a mask of the image's {} x {} pixels, found one of {} x {}.\nMove objects with `placed`.",
          place(), sample.width, sample.height, mask->width, mask->height);
    }
    if (object.area <= 0) object.area = box->w * box->h;
    sample.objects.push_back(std::move(object));
  }
}

void fill_in(Sample& sample, size_t index) {
  if (sample.name.empty()) sample.name = sample.path.empty() ? fmt::format("sample {}", index) : sample.path;
  if (!sample.source) {
    if (sample.path.empty()) throw InputError("{}: the sample has no image.\nGive it a path or a source.", sample.name);
    fill_in_size(sample);
  } else if (sample.width <= 0 || sample.height <= 0) {
    const cv::Size size = in_colour(sample.source->image(sample), Colour::kGrey, sample.name).size();
    sample.width = size.width;
    sample.height = size.height;
  }
}

}  // namespace

Dataset adopt(Dataset dataset, BadBoxes bad_boxes) {
  BoxRepair repair(bad_boxes);
  for (size_t i = 0; i < dataset.samples.size(); ++i) {
    fill_in(dataset.samples[i], i);
    check_objects(dataset.samples[i], dataset.categories.size(), repair);
  }
  repair.report();
  return dataset;
}

Sample transformed(const Sample& sample, size_t classes, const Transform& transform, uint64_t seed) {
  cv::Mat image = read_image(sample);
  Sample result{.name = sample.name + ", transformed", .objects = sample.objects};
  transform(image, result.objects, seed);
  result.source = std::make_shared<HeldImage>(in_colour(image, Colour::kBgr, result.name));
  result.width = image.cols;
  result.height = image.rows;
  BoxRepair unreported(BadBoxes::kRepair);
  check_objects(result, classes, unreported);
  return result;
}

}  // namespace detr
