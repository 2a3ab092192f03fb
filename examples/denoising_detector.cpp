// An architecture of your own: denoising_detector DATA RUN [STEPS [SETTING...]]
//
// A small DETR with two feature scales, anchor queries as in DAB-DETR, a denoising branch as in DN-DETR, and a loss on
// the boxes' sizes. Run it again to go on from its checkpoint.
#include <torch/nn/modules.h>

#include <iostream>

#include "detr/detr.h"
#include "detr/network.h"

namespace nn = torch::nn;

at::Tensor joined(const at::Tensor& a, const at::Tensor& b, int dim) { return a.defined() ? at::cat({a, b}, dim) : b; }

class TwoScales : public detr::BackboneModule {
 public:
  explicit TwoScales(int64_t width) : width_(width) {
    for (int i = 0; i < 4; ++i) {
      nn::Sequential& stage = i < 3 ? to_8th_ : to_16th_;
      stage->push_back(nn::Conv2d(nn::Conv2dOptions(i == 0 ? 3 : width, width, 3).stride(2).padding(1)));
      stage->push_back(nn::BatchNorm2d(width));
      stage->push_back(nn::ReLU());
    }
  }

  std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) override {
    const at::Tensor fine = to_8th_->forward(pixels);
    return {fine, to_16th_->forward(fine)};
  }
  at::Tensor forward(const at::Tensor& pixels) override { return forward_scales(pixels).back(); }
  [[nodiscard]] int64_t channels() const override { return width_; }
  [[nodiscard]] std::vector<int64_t> scale_channels() const override { return {width_, width_}; }

 private:
  int64_t width_;
  nn::Sequential to_8th_ = register_module("to_8th", nn::Sequential());
  nn::Sequential to_16th_ = register_module("to_16th", nn::Sequential());
};

// The cells of both scales: [B, N, width], their centres [B, N, 2], and whether they are padding [B, N].
struct Memory {
  at::Tensor tokens, centres, padding;
};

class DenoisingDetr : public detr::Network {
 public:
  DenoisingDetr(const detr::Settings& model, int64_t logits)
      : width_(model.integer("width", 16, 512, 16)),
        noise_(model.number("box_noise", 0, 1)),
        backbone_(register_module("backbone", std::make_shared<TwoScales>(width_))),
        anchors_(register_parameter("anchors", at::rand({model.integer("queries", 1, 1000), 4}).logit(0.05))),
        label_(linear("label", width_, logits)) {
    for (int i = 0; i < 3; ++i) {
      const std::string name = "layer" + std::to_string(i);
      layers_.push_back({linear(name + "_self", width_, 3 * width_), linear(name + "_query", width_, width_),
                         linear(name + "_memory", width_, 2 * width_), linear(name + "_widen", width_, 2 * width_),
                         linear(name + "_narrow", 2 * width_, width_), linear(name + "_box", width_, 4)});
      for (const at::Tensor& parameter : layers_.back().box->parameters()) parameter.detach().zero_();
    }
  }

  std::vector<detr::Predictions> forward(const detr::Inputs& inputs) override {
    const Memory memory = encode(detr::normalised(inputs));
    std::vector sets = {decode(anchors_.sigmoid().expand({inputs.images.size(0), -1, -1}), {}, memory)};
    if (inputs.targets == nullptr) return sets;

    // Each true box, moved and scaled at random, is a query that must find its way back.
    const at::Tensor real = detr::real_targets(*inputs.targets);
    const at::Tensor boxes = at::where(real.unsqueeze(-1), inputs.targets->boxes, 0.5);
    const at::Tensor noise = (at::rand_like(boxes) - 0.5) * noise_ * boxes.slice(2, 2).repeat({1, 1, 2});
    sets.push_back(decode(boxes + noise, real.logical_not(), memory));
    sets.back().auxiliary = true;
    return sets;
  }

  [[nodiscard]] bool capturable() const override { return true; }

 private:
  struct Layer {
    nn::Linear self, query, memory, widen, narrow, box;
  };

  nn::Linear linear(const std::string& name, int64_t in, int64_t out) {
    return register_module(name, nn::Linear(in, out));
  }
  [[nodiscard]] at::Tensor norm(const at::Tensor& x) const { return at::layer_norm(x, {width_}); }

  // Sines of each coordinate.
  [[nodiscard]] at::Tensor embed(const at::Tensor& points) const {
    const at::Tensor angles =
        points.unsqueeze(-1) * at::logspace(1, 6, width_ / points.size(-1) / 2, 2, points.options());
    return at::cat({angles.sin(), angles.cos()}, -1).flatten(-2);
  }

  // Four heads. `bias` [B, Q or 1, N] is added to their logits.
  static at::Tensor attend(const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                           const at::Tensor& bias) {
    const auto heads = [](const at::Tensor& x) { return x.unflatten(-1, {4, x.size(-1) / 4}).transpose(1, 2); };
    const at::Tensor logits = heads(query).matmul(heads(key).mT()) / std::sqrt(query.size(-1) / 4);
    const at::Tensor weights = (bias.defined() ? logits + bias.unsqueeze(1) : logits).softmax(-1);
    return weights.matmul(heads(value)).transpose(1, 2).flatten(2);
  }

  Memory encode(const detr::Images& images) {
    Memory all;
    for (int64_t stride = 8; const at::Tensor& map : backbone_->forward_scales(images.pixels)) {
      const at::Tensor inside = images.padding.slice(1, 0, {}, stride).slice(2, 0, {}, stride).logical_not();
      const auto along = [&](int dim) { return (inside.cumsum(dim) - 0.5) / inside.sum(dim, true).clamp_min(1); };
      const at::Tensor centres = at::stack({along(2), along(1)}, -1).flatten(1, 2);
      all = {joined(all.tokens, map.flatten(2).mT() + embed(centres), 1), joined(all.centres, centres, 1),
             joined(all.padding, inside.logical_not().flatten(1), 1)};
      stride *= 2;
    }
    return all;
  }

  // Each layer looks near the reference boxes [B, Q, 4], and refines them. `unused` [B, Q] may be undefined.
  detr::Predictions decode(at::Tensor reference, const at::Tensor& unused, const Memory& memory) {
    at::Tensor x = embed(reference);
    detr::Predictions all;
    for (Layer& layer : layers_) {
      const at::Tensor position = embed(reference);
      const std::vector<at::Tensor> own = layer.self(norm(x) + position).chunk(3, -1);
      x = x + attend(own[0], own[1], own[2], unused.defined() ? unused.unsqueeze(1) * -1e4 : unused);

      const std::vector<at::Tensor> box = reference.detach().unsqueeze(2).chunk(2, -1);
      const at::Tensor offset = (memory.centres.unsqueeze(1) - box[0]) / (box[1] + 0.05);
      const at::Tensor bias = (memory.padding.unsqueeze(1) * -1e4) - (2 * offset.square().sum(-1)).clamp_max(20);
      const std::vector<at::Tensor> seen = layer.memory(memory.tokens).chunk(2, -1);
      x = x + attend(layer.query(norm(x) + position), seen[0], seen[1], bias);
      x = x + layer.narrow(layer.widen(norm(x)).relu());

      const at::Tensor refined = (reference.logit(1e-3) + layer.box(norm(x))).sigmoid();
      all = {joined(all.logits, label_(norm(x)).unsqueeze(0) - 4, 0), joined(all.boxes, refined.unsqueeze(0), 0)};
      reference = refined.detach();
    }
    return all;
  }

  int64_t width_;
  double noise_;
  std::shared_ptr<TwoScales> backbone_;
  at::Tensor anchors_;
  nn::Linear label_;
  std::vector<Layer> layers_;
};

class DenoisingCriterion : public detr::Criterion {
 public:
  DenoisingCriterion(const detr::Settings& loss, detr::LossOptions options)
      : options_(std::move(options)), size_weight_(loss.number("size_weight", 0, 100)) {}

  [[nodiscard]] detr::Losses losses(const std::vector<detr::Predictions>& sets, const detr::Targets& targets,
                                    const detr::StepCounts& counts) const override {
    detr::Losses all = detr::set_loss(sets[0], targets, options_, counts);

    // Denoising needs no matcher: query t answers for target t.
    const detr::Predictions& denoised = sets[1];
    const at::Tensor real = detr::real_targets(targets);
    const at::Tensor queries = at::where(real, at::arange(real.size(1), targets.counts.options()), -1);
    const detr::Match known{queries.expand({denoised.logits.size(0), -1, -1})};
    all.add(detr::matched_losses(denoised, targets, known, options_, counts), "denoising_");

    // L1 hardly sees a thin row that is twice too high, but the log of the ratio does.
    const at::Tensor wanted = at::where(real.unsqueeze(-1), targets.boxes.slice(2, 2), 1.0).clamp_min(1e-4);
    const at::Tensor error = (denoised.boxes.slice(3, 2) / wanted).log().abs() * real.unsqueeze(-1);
    all.add("size_ratio", error.sum() / counts.targets.clamp_min(1), size_weight_);
    return all;
  }

 private:
  detr::LossOptions options_;
  double size_weight_;
};

int main(int argc, char** argv) try {
  if (argc < 3) throw detr::Error("usage: denoising_detector DATA RUN [STEPS [SETTING...]]");
  detr::set_up_process();
  detr::register_architecture({
      .name = "denoising",
      .defaults = R"({"model": {"width": 64, "queries": 60, "box_noise": 0.8}, "loss": {"size_weight": 0.5},
                      "preprocessing": {"long_side": 192}, "train": {"batch_size": 8, "ema_span": 0.02},
                      "optimizer": {"learning_rate": 2e-3, "muon_lr_scale": 2, "backbone_lr_scale": 1}})",
      .describe = [](auto&) { return detr::Traits{.class_cost = detr::ClassCost::kFocal, .class_layers = {"label"}}; },
      .network = [](auto& model, int64_t logits) { return std::make_shared<DenoisingDetr>(model, logits); },
      .criterion = [](auto& loss, auto& options) { return std::make_shared<DenoisingCriterion>(loss, options); },
  });

  const detr::Config config("denoising", std::vector<std::string>(argv + std::min(argc, 4), argv + argc));
  const int64_t steps = argc > 3 ? std::stoi(argv[3]) : 1000;
  detr::train({.config = config, .data = {argv[1]}, .out = argv[2], .steps = steps, .resume = true});
  std::cout << detr::evaluate(detr::Detector(argv[2]), {.data = {argv[1]}}).text();
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
