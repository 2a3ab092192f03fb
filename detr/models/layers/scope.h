// Registers tensors under dotted names, so that a model can have a published one's names without its classes.
#pragma once

#include <torch/nn/module.h>

namespace detr {

class Scope {
 public:
  explicit Scope(torch::nn::Module& module) : module_(&module) {}

  // The child of that name, made if it is new.
  Scope operator/(const std::string& name) const {
    const auto children = module_->named_children();
    if (children.contains(name)) return Scope(*children[name]);
    return Scope(*module_->register_module(name, std::make_shared<torch::nn::Module>()));
  }
  Scope operator/(int index) const { return *this / std::to_string(index); }

  template <typename Child>
  [[nodiscard]] std::shared_ptr<Child> child(const std::string& name, std::shared_ptr<Child> made) const {
    return module_->register_module(name, std::move(made));
  }
  [[nodiscard]] at::Tensor parameter(const std::string& name, const at::Tensor& value, bool trains = true) const {
    return module_->register_parameter(name, value, trains);
  }
  [[nodiscard]] at::Tensor buffer(const std::string& name, const at::Tensor& value) const {
    return module_->register_buffer(name, value);
  }

  // `share` while the model trains, and else 0.
  [[nodiscard]] double in_training(double share) const { return module_->is_training() ? share : 0; }

 private:
  torch::nn::Module* module_;
};

}  // namespace detr
