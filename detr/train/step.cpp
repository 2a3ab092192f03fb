#include "detr/train/step.h"

#include <c10/util/ScopeExit.h>

#include "data/base/messages.h"
#include "detr/loss/set_loss.h"
#include "detr/model/network.h"
#include "detr/train/graphs.h"
#include "detr/train/optimizer.h"
#include "detr/train/upload.h"
#include "kernels/cuda/stream.h"
#include "kernels/twins.h"

namespace detr {
namespace {

enum Sum : uint8_t { kLoss, kLabel, kL1, kGiou, kEdges, kGradientNorm, kSkipped, kSkippedInARow, kSums };

// For graphs, targets are padded to a multiple of this and images to one of that, so that shapes are few.
constexpr int64_t kTargetStep = 128;
constexpr int kImageStep = 128;

std::vector<at::Tensor> running_statistics(const Network& network) {
  std::vector<at::Tensor> buffers = network.buffers();
  std::erase_if(buffers, [](const at::Tensor& buffer) { return !buffer.is_floating_point(); });
  return buffers;
}

AdamW optimizer_for(const Network& network, const OptimizerOptions& options) {
  std::vector<at::Tensor> backbone;
  std::vector<at::Tensor> others;
  for (const auto& item : network.named_parameters()) {
    const bool in_backbone = item.key().starts_with("backbone.");
    if (in_backbone && options.backbone_share == 0) item.value().requires_grad_(false);
    if (item.value().requires_grad()) (in_backbone ? backbone : others).push_back(item.value());
  }
  return {others, options, backbone};
}

at::ScalarType precision_on(at::Device device, TrainingPrecision asked) {
  if (asked == TrainingPrecision::kAuto) return computes_bfloat16(device) ? at::kBFloat16 : at::kFloat;
  return asked == TrainingPrecision::kBFloat16 ? at::kBFloat16 : at::kFloat;
}

// dlib's solver is on the host, and the number of words differs from batch to batch.
bool uses_graphs(const Recipe& recipe, const std::string& device) {
  return device != "cpu" && recipe.train.cuda_graphs && recipe.loss.solver == Solver::kNative &&
         word_features_of(recipe.model) == 0 && !twin_selected(Kernel::kMatcher);
}

}  // namespace

int batch_padding(const Recipe& recipe, const std::string& device) {
  return uses_graphs(recipe, device) ? kImageStep : 1;
}

struct Stepper::State {
  State(const Model& model, const Recipe& recipe)
      : network(&model.network()),
        loss_options(recipe.loss),
        optimizer(optimizer_for(*network, recipe.optimizer)),
        statistics(gather_into_one(running_statistics(*network))),
        sums(statistics.new_zeros({kSums})),
        precision(precision_on(sums.device(), recipe.train.precision)),
        uploader(sums.device()),
        queries_key(is_detr(recipe.model) ? "model.queries" : "model.spot_queries") {
    if (uses_graphs(recipe, model.device())) graphs.emplace([this](const auto& fields) { learn(fields, nullptr); });
  }

  // All that happens on the device. Nothing here may read a tensor's value.
  void learn(const std::vector<at::Tensor>& fields, const WordBatch* words) {
    const Targets targets{fields[kLabels], fields[kBoxes], fields[kCounts]};
    const at::Tensor statistics_before = statistics.clone();
    network->train();
    const auto back_to_evaluation = c10::make_scope_exit([&] { network->eval(); });
    const std::vector<Predictions> sets =
        network->forward({fields[kImages], fields[kExtents], words, precision, loss_options.auxiliary});
    queries = sets.back().logits.size(2);

    at::Tensor terms = sums.new_zeros({kEdges + 1});
    at::Tensor failed = sums.new_zeros({}, at::kBool);
    at::Tensor total = sums.new_zeros({});
    for (const Predictions& predictions : sets) {
      const Losses losses = set_loss(predictions, targets, loss_options);
      const double weight = predictions.group == TargetGroup::kSpots ? loss_options.spot_weight : 1;
      const at::Tensor weighted = losses.total(loss_options);
      total = total.add(weighted, weight);
      terms.add_(at::stack({weighted, losses.label, losses.l1, losses.giou, losses.edges}).detach(), weight);
      failed |= losses.failed;
    }
    const auto [norm, skipped] = optimizer.step(total, failed | ~total.detach().isfinite());

    statistics.copy_(at::where(skipped, statistics_before, statistics));
    sums.narrow(0, 0, kSkipped).add_(at::where(skipped, 0.0, at::cat({terms, norm.unsqueeze(0)})));
    sums[kSkipped].add_(skipped);
    sums[kSkippedInARow].add_(1).mul_(skipped);
  }

  void warn_if_queries_run_out(const Batch& batch) {
    const int64_t most = std::ranges::max(batch.counts);
    if (most <= queries || std::exchange(warned_of_queries, true)) return;
    warn("an image has {} objects and the model has {} queries for it, so {} are not learned.\nRaise {}.", most,
         queries, most - queries, queries_key);
  }

  Network* network;
  LossOptions loss_options;
  AdamW optimizer;
  at::Tensor statistics;  // the batch norms', which a skipped step must not leave changed
  at::Tensor sums;        // [kSums]
  at::ScalarType precision;
  Uploader uploader;
  std::optional<GraphCache> graphs;
  std::string_view queries_key;
  int64_t steps = 0, queries = 0;
  bool warned_of_queries = false;
};

Stepper::Stepper(const Model& model, const Recipe& recipe) : state_(std::make_unique<State>(model, recipe)) {}

Stepper::~Stepper() = default;

void Stepper::step(const Batch& batch, double learning_rate) {
  State& state = *state_;
  const std::vector<at::Tensor> fields = state.uploader.upload(batch, state.graphs ? kTargetStep : 1);
  state.optimizer.set_learning_rate(learning_rate);
  const int64_t replayed = replayed_steps();
  if (state.graphs) {
    state.graphs->run(fields);
  } else {
    state.learn(fields, &batch.words);
  }
  // The axial model's queries depend on the shape, and a replay does not count them.
  if (replayed_steps() == replayed || !batch.extents.empty()) state.warn_if_queries_run_out(batch);
  ++state.steps;
}

int64_t Stepper::replayed_steps() const { return state_->graphs ? state_->graphs->replays() : 0; }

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
