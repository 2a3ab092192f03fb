#include "detr/train/step.h"

#include <c10/util/ScopeExit.h>

#include "data/base/messages.h"
#include "detr/loss/set_loss.h"
#include "detr/model/network.h"
#include "detr/model/transfer.h"
#include "detr/train/optimizer.h"

namespace detr {
namespace {

enum Sum : uint8_t { kLoss, kLabel, kL1, kGiou, kEdges, kGradientNorm, kSkipped, kSkippedInARow, kSums };

std::vector<at::Tensor> running_statistics(const Network& network) {
  std::vector<at::Tensor> buffers = network.buffers();
  std::erase_if(buffers, [](const at::Tensor& buffer) { return !buffer.is_floating_point(); });
  return buffers;
}

}  // namespace

struct Stepper::State {
  Network* network;
  at::Device device;
  LossOptions loss_options;
  AdamW optimizer;
  at::Tensor statistics;  // the batch norms', which a skipped step must not leave changed
  at::Tensor sums;        // [kSums]
  int64_t steps = 0;
  bool warned_of_queries = false;

  void warn_if_queries_run_out(const Batch& batch, int64_t queries) {
    const int64_t most = std::ranges::max(batch.counts);
    if (most <= queries || std::exchange(warned_of_queries, true)) return;
    warn(
        "an image has {} objects and the model has {} queries for it, so {} are not learned.\n"
        "Raise model.spot_queries.",
        most, queries, most - queries);
  }
};

Stepper::Stepper(const Model& model, const Recipe& recipe)
    : state_(std::make_unique<State>(State{.network = &model.network(),
                                           .device = at::Device(model.device()),
                                           .loss_options = recipe.loss,
                                           .optimizer = AdamW(model.network().parameters(), recipe.optimizer),
                                           .statistics = gather_into_one(running_statistics(model.network())),
                                           .sums = at::zeros({kSums}, at::Device(model.device()))})) {}

Stepper::~Stepper() = default;

void Stepper::step(const Batch& batch, double learning_rate) {
  State& state = *state_;
  const LossOptions& options = state.loss_options;
  const Targets targets{to_device(batch.labels, {batch.size, batch.max_targets}, state.device),
                        to_device(batch.boxes, {batch.size, batch.max_targets, 4}, state.device),
                        to_device(batch.counts, {batch.size}, state.device)};
  const at::Tensor statistics_before = state.statistics.clone();
  state.network->train();
  const auto back_to_evaluation = c10::make_scope_exit([&] { state.network->eval(); });
  const std::vector<Predictions> sets = state.network->forward(
      to_device(batch.pixels, {batch.size, batch.height, batch.width}, state.device), batch.words);
  state.warn_if_queries_run_out(batch, sets.back().logits.size(2));

  at::Tensor terms = state.sums.new_zeros({kEdges + 1});
  at::Tensor failed = state.sums.new_zeros({}, at::kBool);
  at::Tensor total = state.sums.new_zeros({});
  for (const Predictions& predictions : sets) {
    const Losses losses = set_loss(predictions, targets, options);
    const double weight = predictions.group == TargetGroup::kSpots ? options.spot_weight : 1;
    const at::Tensor weighted = losses.total(options);
    total = total.add(weighted, weight);
    terms.add_(at::stack({weighted, losses.label, losses.l1, losses.giou, losses.edges}).detach(), weight);
    failed |= losses.failed;
  }
  total.backward();
  const auto [norm, skipped] = state.optimizer.step(learning_rate, failed | ~total.detach().isfinite());

  state.statistics.copy_(at::where(skipped, statistics_before, state.statistics));
  state.sums.narrow(0, 0, kSkipped).add_(at::where(skipped, 0.0, at::cat({terms, norm.unsqueeze(0)})));
  state.sums[kSkipped].add_(skipped);
  state.sums[kSkippedInARow].add_(1).mul_(skipped);
  ++state.steps;
}

StepReport Stepper::read_report() {
  const at::Tensor host = state_->sums.to(at::kCPU, at::kDouble);
  const auto sums = host.accessor<double, 1>();
  state_->sums.narrow(0, 0, kSkippedInARow).zero_();
  const int64_t steps = std::exchange(state_->steps, 0);
  const auto mean = [&](Sum sum) { return sums[sum] / (static_cast<double>(steps) - sums[kSkipped]); };
  return {mean(kLoss),
          mean(kLabel),
          mean(kL1),
          mean(kGiou),
          mean(kEdges),
          mean(kGradientNorm),
          steps,
          static_cast<int64_t>(sums[kSkipped]),
          static_cast<int64_t>(sums[kSkippedInARow])};
}

}  // namespace detr
