// Public API: simple models, backbones, heads and loss terms of your own. Link detr::detr. docs/api.md has examples.
// A detector that needs more, such as the targets or a criterion of its own, is an Architecture: architecture.h.
//
// Shapes: L decoder layers, B images, Q queries, C logits, T the most targets in an image. Tensors are float32, and on
// the run's device. Modules register their tensors as any torch::nn::Module does, which is all that saving needs. In
// evaluation mode a module's forward is called from several threads at once, so it must then change nothing.
//
// Register a name before a Config or Detector needs it; that is safe from any thread. A name that is taken, and a
// result of the wrong shape, throw detr::Error.
#pragma once

#include <torch/nn/module.h>

#include <functional>
#include <map>

#include "matcher/matcher.h"

namespace detr {

struct Images {
  at::Tensor pixels;   // [B, 3, H, W]: RGB, normalised as for ImageNet, and 0 in the padding
  at::Tensor padding;  // bool [B, H, W]: true below and to the right of each image's own pixels
};

// With L in front, every layer is trained and the last is the answer.
struct Outputs {
  at::Tensor logits;  // [B, Q, C] or [L, B, Q, C]
  at::Tensor boxes;   // [B, Q, 4] or [L, B, Q, 4]: (cx, cy, w, h), as shares of the image without its padding
  std::map<std::string, at::Tensor> extras;  // as in Predictions, for a LossTerm
};

class DetectorModule : public torch::nn::Module {
 public:
  virtual Outputs forward(const Images& images) = 0;
};

// The "model" section of a configuration.
using ModelSettings = std::map<std::string, double>;

struct ModelType {
  std::function<std::shared_ptr<DetectorModule>(int64_t logits, const ModelSettings& settings)> make;
  ModelSettings defaults;  // every key that a configuration may set
  // kSoftmax: DETR's cross-entropy, and one more logit, the last, for "no object".
  // kFocal: a logit a class, trained towards the box's IoU.
  ClassCost class_cost = ClassCost::kSoftmax;
  // Lets a training step be recorded as a CUDA graph: forward reads no tensor's value, copies nothing from the host,
  // and does no work on the host that a replay would leave out.
  bool capturable = false;
  std::vector<std::string> fields;  // the extras, with a number for each query, that a Detection gets
};

// The name then serves as a Config's, and as a file's "architecture". Its other settings start as tatr-structure's.
void register_model(const std::string& name, ModelType type);

class BackboneModule : public torch::nn::Module {
 public:
  // From Images::pixels to [B, channels, h, w].
  virtual at::Tensor forward(const at::Tensor& pixels) = 0;
  [[nodiscard]] virtual int64_t channels() const = 0;

  // Feature maps from the finest to the coarsest, which is forward's, and their channels.
  virtual std::vector<at::Tensor> forward_scales(const at::Tensor& pixels) { return {forward(pixels)}; }
  [[nodiscard]] virtual std::vector<int64_t> scale_channels() const { return {channels()}; }

  // Called after tensors are loaded or moved, to work out what never trains.
  virtual void fold_constants() {}
  [[nodiscard]] virtual bool capturable() const { return false; }  // as in ModelType
};

// For the setting model.backbone of a DETR.
void register_backbone(const std::string& name, std::function<std::shared_ptr<BackboneModule>()> make);

// A registered one, or a ResNet, ResNet-vd, HGNet or DINOv2 that docs/configuration.md names. `dilation` gives a plain
// ResNet a last stride of 16. Register it as "backbone", and --init can fill a ResNet or a DINOv2 with published
// weights.
std::shared_ptr<BackboneModule> make_backbone(const std::string& name, bool dilation = false);

class HeadModule : public torch::nn::Module {
 public:
  // From the decoder's [L, B, Q, width]. The last logit is "no object".
  virtual Outputs forward(const at::Tensor& decoded) = 0;
  [[nodiscard]] virtual bool capturable() const { return false; }  // as in ModelType
};

// For the setting model.head of a DETR.
void register_head(const std::string& name,
                   std::function<std::shared_ptr<HeadModule>(int64_t width, int64_t logits)> make);

// An addition to the matching cost, the loss, or both. `outputs` always have L. An undefined result adds nothing.
class LossTerm {
 public:
  virtual ~LossTerm() = default;

  // [L, B, Q, T], or a shape that expands to it. No gradients are recorded.
  [[nodiscard]] virtual at::Tensor cost(const Outputs& /*outputs*/, const Targets& /*targets*/) const { return {}; }

  // A scalar: the sum over layers and matched pairs. The trainer divides it by the number of targets in the step.
  [[nodiscard]] virtual at::Tensor loss(const Outputs& /*outputs*/, const Targets& /*targets*/,
                                        const Match& /*match*/) const {
    return {};
  }

  // Letters, digits and underscores. Logs and the report show the loss under it.
  [[nodiscard]] virtual std::string loss_name() const { return "term"; }
  [[nodiscard]] virtual bool capturable() const { return false; }  // as in ModelType
};

}  // namespace detr
