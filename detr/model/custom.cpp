#include "detr/model/custom.h"

#include "detr/config/registry.h"
#include "detr/models/layers/pixels.h"

namespace detr {
namespace {

class CustomNetwork final : public Network {
 public:
  CustomNetwork(const ModelType& type, const CustomOptions& options, int64_t classes)
      : owner_(fmt::format("the model \"{}\"", options.name)),
        logits_(classes + (options.softmax ? 1 : 0)),
        module_(type.make(logits_, options.settings)) {
    if (!module_ || module_->parameters().empty()) {
      throw InputError("{} has no parameters.\nUse register_module or register_parameter for each of its parts.",
                       owner_);
    }
    register_module("model", module_);
  }

  void fold_constants() override { normalised_.move_to(parameters()[0].device()); }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::Tensor pixels = normalised_(inputs, at::kFloat);
    const at::IntArrayRef size = pixels.sizes().slice(2);
    const at::Tensor padding = inputs.extents.defined()
                                   ? ~inside_images(inputs.extents, size, size[0], size[1])
                                   : pixels.new_zeros({pixels.size(0), size[0], size[1]}, at::kBool);
    const Predictions all = checked(module_->forward({pixels, padding}), owner_, pixels.size(0), logits_);
    if (inputs.all_layers) return {all};
    return {{all.logits.narrow(0, -1, 1), all.boxes.narrow(0, -1, 1)}};
  }

 private:
  std::string owner_;
  int64_t logits_;
  std::shared_ptr<DetectorModule> module_;
  Normaliser normalised_;
};

}  // namespace

Predictions checked(const Outputs& outputs, const std::string& owner, int64_t images, int64_t logits) {
  const auto with_layers = [](const at::Tensor& tensor) {
    return tensor.defined() && tensor.dim() == 3 ? tensor.unsqueeze(0) : tensor;
  };
  Predictions found{with_layers(outputs.logits), with_layers(outputs.boxes)};
  if (found.logits.defined() && found.boxes.defined() && found.logits.dim() == 4 && found.logits.numel() > 0) {
    const int64_t layers = found.logits.size(0);
    const int64_t queries = found.logits.size(2);
    if (found.logits.sizes().equals({layers, images, queries, logits}) &&
        found.boxes.sizes().equals({layers, images, queries, 4})) {
      return found;
    }
  }
  throw InputError(
      "{}: expected logits [{}, Q, {}] and boxes [{}, Q, 4], with or without layers in front; found {} and {}.", owner,
      images, logits, images, shape_text(outputs.logits), shape_text(outputs.boxes));
}

void register_model(const std::string& name, ModelType type) {
  if (is_builtin_recipe(name)) throw InputError("register_model: the name \"{}\" is taken by a recipe.", name);
  CustomOptions defaults{name, type.defaults, type.class_cost == ClassCost::kSoftmax};
  auto make = [type = std::move(type)](const CustomOptions& options, int64_t classes) {
    return std::make_shared<CustomNetwork>(type, options, classes);
  };
  registered_models().add(name, {std::move(defaults), std::move(make)});
}

void register_backbone(const std::string& name, std::function<std::shared_ptr<BackboneModule>()> make) {
  registered_backbones().add(name, std::move(make));
}

void register_head(const std::string& name,
                   std::function<std::shared_ptr<HeadModule>(int64_t width, int64_t logits)> make) {
  registered_heads().add(name, std::move(make));
}

}  // namespace detr
