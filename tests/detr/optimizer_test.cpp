#include "detr/train/optimizer.h"

#include <ATen/Context.h>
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
  AdamW optimizer(ours, kOptions);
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

}  // namespace
}  // namespace detr::test
