// The bodies of detr_cpp.ops' operations. Python gives them their gradients and their shapes for torch.compile.
#include <c10/core/impl/LocalDispatchKeySet.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/utils/pybind.h>

#include "detr/detr.h"
#include "detr/network.h"
#include "kernels/deformable_attention/deformable_attention.h"
#include "tools/package/native/calls.h"

namespace detr::package {
namespace {

// Within an operation, torch has switched autograd off and may have autocast on.
class OutsideOperations {
  c10::impl::ForceDispatchKeyGuard keys_{c10::default_included_set, c10::default_excluded_set};
  c10::InferenceMode inference_{false};
};

std::vector<SampledLevel> levels_of(const std::vector<int64_t>& numbers) {
  std::vector<SampledLevel> levels;
  for (size_t i = 0; i + 2 < numbers.size(); i += 3) levels.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
  return levels;
}

struct Differentiated {
  std::vector<std::string> names;
  at::Tensor terms;  // weighted
  std::vector<at::Tensor> gradients;
};

// `sets` have "logits", "boxes" and their extras. The gradients are the total's, of each set's `trained` in turn. A
// cost that is not finite makes every term NaN.
Differentiated differentiate(const Criterion& criterion, std::vector<NamedTensors> sets,
                             const std::vector<std::string>& trained, const std::array<at::Tensor, 3>& padded,
                             const std::optional<at::Tensor>& target_count) {
  const OutsideOperations outside;
  const auto plain = [](const at::Tensor& tensor) {
    return tensor.is_inference() ? tensor.clone() : tensor.tensor_data();
  };
  std::vector<at::Tensor> leaves;
  std::vector<Predictions> predictions;
  for (NamedTensors& set : sets) {
    for (auto& item : set) item.second = plain(item.second);
    for (const std::string& name : trained) leaves.push_back(set.at(name).requires_grad_());
    predictions.push_back({set.at("logits"), set.at("boxes"), /*auxiliary=*/!predictions.empty(), set});
  }
  const Targets targets{plain(padded[0]), plain(padded[1]), plain(padded[2])};
  StepCounts counts = counts_of(targets);
  if (target_count) counts.targets = plain(*target_count);
  const Losses losses = criterion.losses(predictions, targets, counts);
  Differentiated found;
  std::vector<at::Tensor> terms;
  for (const Loss& loss : losses.named()) {
    found.names.push_back(loss.name);
    terms.push_back(loss.value * loss.weight);
  }
  const at::Tensor stacked = at::stack(terms);
  found.terms = stacked.detach().masked_fill(losses.failed(), NAN);
  found.gradients = torch::autograd::grad({stacked.sum()}, leaves);
  for (at::Tensor& gradient : found.gradients) gradient = gradient.contiguous();
  return found;
}

struct RecipesCriterion {
  std::shared_ptr<const Criterion> criterion;
};

}  // namespace

void bind_operations(py::module_& module) {
  py::class_<RecipesCriterion>(module, "Criterion")
      .def(py::init([](const std::string& recipe, const std::vector<std::string>& settings) {
        return RecipesCriterion{make_criterion(Config(recipe, settings))};
      }))
      .def(
          "differentiate",
          [](const RecipesCriterion& own, std::vector<NamedTensors> sets, const std::vector<std::string>& trained,
             const std::array<at::Tensor, 3>& targets, const std::optional<at::Tensor>& target_count) {
            Differentiated found = differentiate(*own.criterion, std::move(sets), trained, targets, target_count);
            return std::tuple(found.names, found.terms, found.gradients);
          },
          Released());
  module.def(
      "deformable_attention",
      [](const at::Tensor& value, const at::Tensor& locations, const at::Tensor& weights,
         const std::vector<int64_t>& levels) {
        const OutsideOperations outside;
        const at::NoGradGuard no_gradients;
        return deformable_attention(value, locations, weights, levels_of(levels));
      },
      Released());
  module.def(
      "deformable_attention_backward",
      [](const at::Tensor& result_grad, const at::Tensor& value, const at::Tensor& locations, const at::Tensor& weights,
         const std::vector<int64_t>& levels) {
        const OutsideOperations outside;
        return deformable_attention_backward(result_grad, value, locations, weights, levels_of(levels));
      },
      Released());
}

}  // namespace detr::package
