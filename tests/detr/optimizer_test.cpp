#include "detr/train/optimizer.h"

#include <ATen/Context.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/linalg_svd.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/scalar_tensor.h>
#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adamw.h>

#include <cmath>

#include "tests/support/tensors.h"

namespace detr::test {
namespace {

constexpr OptimizerOptions kOptions{.beta1 = 0.9, .beta2 = 0.99, .weight_decay = 0.1, .clip_norm = 2};

// Skipped steps lie between the others, so they must leave no trace in the moments or the step count.
TEST(AdamW, EqualsLibtorchsAndSkipsBadSteps) {
  at::manual_seed(0);
  const std::vector<at::Tensor> ours = {at::randn({5}).requires_grad_(), at::randn({3, 7}).t().requires_grad_()};
  const std::vector<at::Tensor> theirs = {ours[0].detach().clone().requires_grad_(),
                                          ours[1].detach().clone().requires_grad_()};
  const auto settings = torch::optim::AdamWOptions(0.01).betas({kOptions.beta1, kOptions.beta2});
  torch::optim::AdamW undecayed({theirs[0]}, torch::optim::AdamWOptions(settings).weight_decay(0));
  torch::optim::AdamW decayed({theirs[1]}, torch::optim::AdamWOptions(settings).weight_decay(kOptions.weight_decay));
  Optimizer optimizer(ours, kOptions);
  optimizer.set_learning_rate(settings.lr());
  const auto step = [&](const at::Tensor& loss, bool veto) {
    return optimizer.step(loss, at::scalar_tensor(veto, at::kBool));
  };

  for (int i = 0; i < 8; ++i) {
    EXPECT_TRUE(step(ours[0].sum().mul(i % 2 == 0 ? NAN : 1), i % 2 == 1).skipped.item<bool>());

    at::Tensor loss = at::scalar_tensor(0);
    for (size_t p = 0; p < ours.size(); ++p) {
      theirs[p].mutable_grad() = at::randn(ours[p].sizes()).mul(0.1 * (i + 1));
      loss = loss.add(ours[p].mul(theirs[p].grad().clone()).sum());
    }
    const double norm = torch::nn::utils::clip_grad_norm_(theirs, kOptions.clip_norm);
    undecayed.step();
    decayed.step();
    EXPECT_NEAR(step(loss, false).gradient_norm.item<double>(), norm, 1e-5);
    for (size_t p = 0; p < ours.size(); ++p) EXPECT_TRUE(is_close(ours[p], theirs[p], 1e-6)) << "step " << i;
  }
}

TEST(Muon, StepsAlongTheGradientsSingularVectorsAndSkipsBadSteps) {
  at::manual_seed(0);
  const at::Tensor convolution = at::zeros({16, 3, 3, 16}).permute({0, 3, 1, 2}).detach();
  const std::vector<at::Tensor> weights = {at::zeros({64, 16}), convolution, at::zeros({64, 16})};
  for (const at::Tensor& weight : weights) weight.requires_grad_();
  Optimizer optimizer(weights, {.clip_norm = 1, .muon_lr_scale = 2});
  optimizer.set_learning_rate(0.5);
  EXPECT_TRUE(optimizer.step(weights[0].sum().mul(NAN), at::scalar_tensor(false, at::kBool)).skipped.item<bool>());
  EXPECT_FALSE(optimizer.values().any().item<bool>() || optimizer.mean().any().item<bool>());

  std::vector<at::Tensor> gradients;
  at::Tensor loss = at::scalar_tensor(0);
  for (const at::Tensor& weight : weights) {
    gradients.push_back(at::randn(weight.sizes()).cumsum(0));  // so that its singular values differ widely
    loss = loss.add(weight.mul(gradients.back()).sum());
  }
  optimizer.step(loss, at::scalar_tensor(false, at::kBool));
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto [left, values, right] = at::linalg_svd(gradients[i].flatten(1), /*full_matrices=*/false);
    const double size = -0.2 * std::sqrt(std::max(left.size(0), right.size(1)));
    const at::Tensor found = left.t().mm(weights[i].detach().flatten(1)).mm(right.t()).div(size);
    EXPECT_GT(values[0].div(values[-1]).item<double>(), 10);
    EXPECT_LT(found.sub(at::eye(16)).abs().max().item<double>(), 0.4) << i;
  }
}

}  // namespace
}  // namespace detr::test
