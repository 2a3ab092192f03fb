// register_model: a DetectorModule as an architecture.
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "detr/network.h"

namespace detr {
namespace {

constexpr double kFocalThreshold = 0.4;

ModelSettings numbers_of(const Settings& model, ModelSettings numbers) {
  for (auto& [key, value] : numbers) {
    // A model that was saved before its type had this setting keeps the default.
    if (model.has(key)) value = model.number(key, -1e300, 1e300);
  }
  return numbers;
}

class SimpleNetwork final : public Network {
 public:
  SimpleNetwork(std::shared_ptr<DetectorModule> module, bool capturable)
      : module_(std::move(module)), capturable_(capturable) {
    if (module_) register_module("model", module_);
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const Outputs outputs = module_->forward(normalised(inputs));
    return {{outputs.logits, outputs.boxes, false, outputs.extras}};
  }

  [[nodiscard]] bool capturable() const override { return capturable_; }

 private:
  std::shared_ptr<DetectorModule> module_;
  bool capturable_;
};

}  // namespace

void register_model(const std::string& name, ModelType type) {
  const auto shared = std::make_shared<const ModelType>(std::move(type));
  const auto describe_model = [shared](const Settings& model) {
    numbers_of(model, shared->defaults);  // refuses what is no number
    Traits traits{.class_cost = shared->class_cost, .fields = shared->fields};
    if (shared->class_cost == ClassCost::kFocal) traits.threshold = kFocalThreshold;
    return traits;
  };
  const auto make = [shared](const Settings& model, int64_t logits) {
    return std::make_shared<SimpleNetwork>(shared->make(logits, numbers_of(model, shared->defaults)),
                                           shared->capturable);
  };
  register_architecture({.name = name,
                         .defaults = json_text({{"model", shared->defaults}}),
                         .describe = describe_model,
                         .network = make,
                         .backbone_prefix = "model.backbone."});
}

}  // namespace detr
