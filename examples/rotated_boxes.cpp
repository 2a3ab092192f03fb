// Rotated boxes, through the public API alone: rotated_boxes RUN [SEED [SETTING...]]
//
// An object's box is its rectangle before it is turned about its centre, and the field "angle" is the fifth number.
// That stays true through a flip or a scaling. For crops and stretches, keep the corners as a field of points instead.
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>

#include <iostream>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "detr/custom.h"
#include "detr/detr.h"

namespace nn = torch::nn;

constexpr int kSide = 64;
constexpr double kPi = std::numbers::pi;

using Corners = std::vector<cv::Point2f>;

Corners corners_of(const detr::Box& box, double radians) {
  const cv::Point2d centre(box.x + (box.w / 2), box.y + (box.h / 2));
  Corners corners(4);
  cv::RotatedRect(centre, cv::Size2d(box.w, box.h), static_cast<float>(radians * 180 / kPi)).points(corners.data());
  return corners;
}

Corners corners_of(const detr::Object& object) {
  return corners_of(object.box, detr::find_field<detr::Angle>(object.fields, "angle")->radians);
}

double iou(const Corners& a, const Corners& b) {
  const double shared = cv::intersectConvexConvex(a, b, cv::noArray());
  return shared / (cv::contourArea(a) + cv::contourArea(b) - shared);
}

class Bars : public detr::ImageSource {
 public:
  [[nodiscard]] cv::Mat image(const detr::Sample& sample) const override {
    constexpr int kFiner = 4;
    cv::Mat pixels(kFiner * kSide, kFiner * kSide, CV_8UC1, cv::Scalar(255));
    for (const detr::Object& object : sample.objects) {
      std::vector<cv::Point> outline;
      for (const cv::Point2f corner : corners_of(object)) outline.emplace_back(corner * kFiner);
      cv::fillConvexPoly(pixels, outline, 0);
    }
    cv::resize(pixels, pixels, {kSide, kSide}, 0, 0, cv::INTER_AREA);
    return pixels;
  }
};

// Each image has up to three, apart, and turned by up to `most_angle`.
detr::Dataset bars(size_t images, double most_angle, cv::RNG& random) {
  detr::Dataset dataset{.categories = {{1, "bar"}}};
  dataset.samples.resize(images, {.width = kSide, .height = kSide, .source = std::make_shared<Bars>()});
  for (detr::Sample& sample : dataset.samples) {
    for (int i = 0; i < 3; ++i) {
      const cv::Point2d centre{random.uniform(15.0, kSide - 15.0), random.uniform(15.0, kSide - 15.0)};
      const cv::Size2d size{random.uniform(18.0, 28.0), random.uniform(5.0, 9.0)};
      const detr::Object bar{
          .box = {centre.x - (size.width / 2), centre.y - (size.height / 2), size.width, size.height},
          .fields = {{"angle", detr::Angle{random.uniform(0.0, most_angle)}}}};
      const auto meets = [&](const detr::Object& other) { return iou(corners_of(bar), corners_of(other)) > 0; };
      if (std::ranges::none_of(sample.objects, meets)) sample.objects.push_back(bar);
    }
  }
  return dataset;
}

// Each cell of a coarse feature map is a query. Half a turn leaves a rectangle as it was, so a query predicts the
// cosine and sine of twice its angle, which have no seam.
class TurnedGrid : public detr::DetectorModule {
 public:
  explicit TurnedGrid(int64_t logits) {
    constexpr int64_t kWidth = 32;
    for (int i = 0; i < 5; ++i) {
      layers_->push_back(
          nn::Conv2d(nn::Conv2dOptions(i == 0 ? 3 : kWidth, kWidth, 3).stride(i < 3 ? 2 : 1).padding(1)));
      layers_->push_back(nn::BatchNorm2d(kWidth));
      layers_->push_back(nn::ReLU());
    }
    layers_->push_back(nn::Conv2d(kWidth, 6 + logits, 1));
    register_module("layers", layers_);
  }

  detr::Outputs forward(const detr::Images& images) override {
    const at::Tensor map = layers_->forward(images.pixels);
    const at::Tensor cells = map.flatten(2).transpose(1, 2);
    const auto along = [&](int64_t dim) { return (at::arange(map.size(dim), map.options()) + 0.5) / map.size(dim); };
    const at::Tensor centres = at::cartesian_prod({along(2), along(3)}).flip(1) + (0.1 * cells.slice(2, 0, 2));
    const at::Tensor direction = cells.slice(2, 4, 6);
    return {.logits = cells.slice(2, 6) - 3,
            .boxes = at::cat({centres, (cells.slice(2, 2, 4) - 1).sigmoid()}, 2),
            .extras = {{"direction", direction}, {"angle", direction.select(2, 1).atan2(direction.select(2, 0)) / 2}}};
  }

 private:
  nn::Sequential layers_;
};

// The angle's part of the matching cost and of the loss.
class AngleTerm : public detr::LossTerm {
 public:
  [[nodiscard]] at::Tensor cost(const detr::Outputs& outputs, const detr::Targets& targets) const override {
    return distance(outputs.extras.at("direction").unsqueeze(3), targets.fields.at("angle").unsqueeze(1));
  }

  [[nodiscard]] at::Tensor loss(const detr::Outputs& outputs, const detr::Targets& targets,
                                const detr::Match& match) const override {
    const at::Tensor& query = match.query_of_target;
    const at::Tensor matched = outputs.extras.at("direction").take_along_dim(query.clamp_min(0).unsqueeze(3), 2);
    return (distance(matched, targets.fields.at("angle")) * query.ge(0)).sum();
  }

  [[nodiscard]] std::string loss_name() const override { return "angle"; }

 private:
  // Of directions [..., 2] and angles [...].
  static at::Tensor distance(const at::Tensor& direction, const at::Tensor& angle) {
    return (direction - at::stack({(2 * angle).cos(), (2 * angle).sin()}, -1)).abs().sum(-1);
  }
};

// Average precision, where a detection is right if its turned rectangle overlaps an object's by that IoU.
double rotated_ap(std::vector<detr::Detection> found, detr::Dataset truth, double least_iou) {
  double objects = 0;
  for (const detr::Sample& sample : truth.samples) objects += static_cast<double>(sample.objects.size());
  std::ranges::sort(found, std::greater(), &detr::Detection::score);
  double seen = 0;
  double right = 0;
  double precisions = 0;
  for (const detr::Detection& one : found) {
    const Corners corners = corners_of(one.box, *detr::find_field<double>(one.fields, "angle"));
    const auto overlap = [&](const detr::Object& object) { return iou(corners, corners_of(object)); };
    std::vector<detr::Object>& left = truth.samples[one.image].objects;
    const auto best = std::ranges::max_element(left, {}, overlap);
    ++seen;
    if (best == left.end() || overlap(*best) < least_iou) continue;
    left.erase(best);
    precisions += ++right / seen;
  }
  return precisions / objects;
}

int main(int argc, char** argv) try {
  if (argc < 2) throw detr::Error("usage: rotated_boxes RUN [SEED [SETTING...]]");
  detr::set_up_process();
  detr::register_model("turned", {.make = [](int64_t logits, auto&) { return std::make_shared<TurnedGrid>(logits); },
                                  .class_cost = detr::ClassCost::kFocal,
                                  .fields = {"angle"}});
  std::vector<std::string> settings = {
      "preprocessing.long_side=64", "augmentation.flip=0.5",        "augmentation.object_crop=0",
      "augmentation.erase=0",       "augmentation.min_scale=1",     "augmentation.max_scale=1",
      "optimizer.drop_factor=1",    "optimizer.learning_rate=5e-3", "optimizer.decay_fraction=0.7",
      "optimizer.muon_lr_scale=2",  "train.batch_size=16",          "train.epochs=4",
      "train.validate_every=0"};
  settings.insert(settings.end(), argv + std::min(argc, 3), argv + argc);

  // The bars that it trains on all lean one way. It learns the other from the flip, which mirrors their angles too.
  const uint64_t seed = argc > 2 ? std::stoull(argv[2]) : 0;
  cv::RNG random(seed);
  detr::train({.config = detr::Config("turned", settings),
               .datasets = {bars(2000, kPi / 2, random)},
               .out = argv[1],
               .seed = seed,
               .terms = {std::make_shared<AngleTerm>()}});

  const detr::Detector detector(argv[1]);
  const detr::Dataset test = bars(200, kPi, random);
  std::vector<detr::Detection> found;
  for (int i = 0; i < std::ssize(test.samples); ++i) {
    for (const detr::Detection& one : detector.detect(Bars().image(test.samples[i]), 0.05))
      found.emplace_back(one).image = i;
  }
  std::cout << "rotated AP50 " << rotated_ap(found, test, 0.5) << "\nrotated AP75 " << rotated_ap(found, test, 0.75)
            << '\n';
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
