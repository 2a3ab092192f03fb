// A detector of your own, trained and scored: custom_detector DATA RUN [STEPS]
#include <torch/nn/modules/activation.h>
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/container/sequential.h>
#include <torch/nn/modules/conv.h>

#include <iostream>

#include "detr/custom.h"
#include "detr/detr.h"

namespace nn = torch::nn;

// Each cell of a coarse feature map is a query.
class Grid : public detr::DetectorModule {
 public:
  Grid(int64_t logits, int64_t width) {
    for (int i = 0; i < 6; ++i) {
      const int64_t dilation = i < 3 ? 1 : 1 << (i - 3);
      layers_->push_back(nn::Conv2d(
          nn::Conv2dOptions(i == 0 ? 3 : width, width, 3).stride(i < 3 ? 2 : 1).padding(dilation).dilation(dilation)));
      layers_->push_back(nn::BatchNorm2d(width));
      layers_->push_back(nn::ReLU());
    }
    layers_->push_back(nn::Conv2d(width, 4 + logits, 1));
    register_module("layers", layers_);
  }

  detr::Outputs forward(const detr::Images& images) override {
    const at::Tensor map = layers_->forward(images.pixels);
    const at::Tensor cells = map.flatten(2).transpose(1, 2);

    // Boxes are shares of the image without its padding.
    const at::Tensor inside = images.padding.logical_not().slice(1, 0, {}, 8).slice(2, 0, {}, 8);
    const at::Tensor x = (inside.cumsum(2) - 0.5) / inside.sum(2, true).clamp_min(1);
    const at::Tensor y = (inside.cumsum(1) - 0.5) / inside.sum(1, true).clamp_min(1);
    const at::Tensor centres = at::stack({x, y}, -1).flatten(1, 2) + (0.1 * cells.slice(2, 0, 2));
    return {.logits = cells.slice(2, 4) - 4, .boxes = at::cat({centres, cells.slice(2, 2, 4).sigmoid()}, 2)};
  }

 private:
  nn::Sequential layers_;
};

int main(int argc, char** argv) try {
  if (argc < 3) throw detr::Error("usage: custom_detector DATA RUN [STEPS]");
  detr::set_up_process();
  const auto make = [](int64_t logits, const detr::ModelSettings& settings) {
    return std::make_shared<Grid>(logits, static_cast<int64_t>(settings.at("width")));
  };
  detr::register_model("grid", {.make = make, .defaults = {{"width", 32}}, .class_cost = detr::ClassCost::kFocal});

  const detr::Config config("grid",
                            {"preprocessing.long_side=128", "optimizer.learning_rate=3e-3", "train.batch_size=8"});
  detr::train({.config = config, .data = {argv[1]}, .out = argv[2], .steps = argc > 3 ? std::stoi(argv[3]) : 1000});
  std::cout << detr::evaluate(detr::Detector(argv[2]), {.data = {argv[1]}}).text();
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
