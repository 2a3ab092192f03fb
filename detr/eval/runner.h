// A model as scoring and the public classes see it, whether libtorch or ONNX Runtime runs it.
#pragma once

#include <cmath>

#include "detr/detr.h"

namespace detr {

struct Runner {
  Predictor predictor;
  std::string device;
  // As Detector::detect_each, with no threshold. Without it, each thread takes an image.
  std::function<void(size_t count, const Detector::Read& read, const Detector::Found& found)> in_batches;

  // The images that it learned from, as TrainedImages encodes them, and as ModelCard::held_out_from has them.
  std::string trained_on;
  std::vector<std::string> held_out_from;

  std::shared_ptr<const Model> model;  // null for ONNX
  std::filesystem::path source;

  void detect_each(size_t count, const Detector::Read& read, const Detector::Found& found) const {
    if (in_batches) {
      const auto read_unless_tiled = [&](size_t i) {
        std::optional<ImageAndWords> page = read(i);
        if (!page || !predictor.may_tile(page->image)) return page;
        found(i, predictor.detect(page->image, -HUGE_VAL, page->words));
        return std::optional<ImageAndWords>();
      };
      in_batches(count, read_unless_tiled, found);
      return;
    }
    for_each_image(count, [&](size_t i) {
      if (const std::optional<ImageAndWords> page = read(i))
        found(i, predictor.detect(page->image, -HUGE_VAL, page->words));
    });
  }
};

}  // namespace detr
