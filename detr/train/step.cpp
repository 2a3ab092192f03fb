#include "detr/train/step.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "base/messages.h"
#include "detr/loss/set_loss.h"
#include "detr/model/network.h"
#include "detr/runtime/tasks.h"
#include "detr/train/checkpoints.h"
#include "detr/train/ema.h"
#include "detr/train/graphs.h"
#include "detr/train/memory_limit.h"
#include "detr/train/optimizer.h"
#include "detr/train/upload.h"
#include "detr/weights/tensor_files.h"
#include "kernels/cuda/stream.h"
#include "kernels/twins.h"

namespace detr {
namespace {

enum Sum : uint8_t { kTotal, kLabel, kL1, kGiou, kEdges, kGradientNorm, kSkipped, kSteps, kSkippedInARow, kSums };

// Until the gradient's norm is known, its place counts the matchings that failed.
constexpr int64_t kFailures = kGradientNorm;

using Fields = std::vector<at::Tensor>;

Targets targets_of(const Fields& fields) { return {fields[kLabels], fields[kBoxes], fields[kCounts]}; }

// For graphs, targets are padded to a multiple of this and images to one of that, so that shapes are few.
constexpr int64_t kTargetStep = 128;
constexpr int kImageStep = 128;

at::Tensor gather_statistics(const Network& network, const at::TensorOptions& options) {
  std::vector<at::Tensor> buffers = network.buffers();
  std::erase_if(buffers, [](const at::Tensor& buffer) { return !buffer.is_floating_point(); });
  return buffers.empty() ? at::zeros({0}, options) : gather_into_one(buffers);
}

Optimizer optimizer_for(const Network& network, const OptimizerOptions& options, Group* group) {
  std::vector<at::Tensor> backbone;
  std::vector<at::Tensor> others;
  std::set<const void*> seen;
  for (const auto& item : network.named_parameters()) {
    if (!seen.insert(item.value().unsafeGetTensorImpl()).second) continue;  // one that two layers share
    const bool in_backbone = item.key().starts_with("backbone.");
    if (in_backbone && options.backbone_share == 0) item.value().requires_grad_(false);
    if (item.value().requires_grad()) (in_backbone ? backbone : others).push_back(item.value());
  }
  return {others, options, backbone, group};
}

at::ScalarType precision_on(at::Device device, TrainingPrecision asked) {
  if (asked == TrainingPrecision::kAuto) return computes_bfloat16(device) ? at::kBFloat16 : at::kFloat;
  return asked == TrainingPrecision::kBFloat16 ? at::kBFloat16 : at::kFloat;
}

// dlib's solver is on the host, and the number of words differs from batch to batch. Several batches a step
// would have too many sets of shapes, and NCCL has not been recorded on real GPUs. A user's code may wait for the
// device, or do work on the host that a replay would leave out.
bool uses_graphs(const Recipe& recipe, const std::string& device, int processes) {
  const bool all_ours = (is_axial(recipe.model) || is_published_detr(recipe.model)) && recipe.loss.terms.empty();
  return all_ours && processes == 1 && recipe.train.accumulate == 1 && device != "cpu" && recipe.train.cuda_graphs &&
         recipe.loss.solver == Solver::kNative && word_features_of(recipe.model) == 0 &&
         !twin_selected(Kernel::kMatcher);
}

// The axial model's operations are too small to share well, so threads take a part of the batch each. A part has a
// batch norm's statistics of its own, and so needs two images.
int64_t parts_of(const Fields& fields) {
  const int64_t images = fields[kImages].size(0);
  const int64_t threads = at::get_num_threads();
  return fields[kImages].is_cpu() && threads <= images ? std::clamp<int64_t>(images / 2, 1, threads) : 1;
}

Fields part_of(Fields fields, int64_t part, int64_t parts) {
  for (at::Tensor& field : fields) {
    if (field.defined()) field = field.slice(0, field.size(0) * part / parts, field.size(0) * (part + 1) / parts);
  }
  return fields;
}

}  // namespace

int batch_padding(const Recipe& recipe, const std::string& device, int processes) {
  return uses_graphs(recipe, device, processes) ? kImageStep : 1;
}

struct Stepper::State {
  State(const Model& model, const Recipe& recipe, Group* processes)
      : network(&model.network()),
        group(processes != nullptr ? processes : &alone),
        loss_options(recipe.loss),
        optimizer(optimizer_for(*network, recipe.optimizer, group)),
        statistics(gather_statistics(*network, optimizer.values().options())),
        average({optimizer.values(), statistics}, recipe.train.average),
        sums(statistics.new_zeros({kSums})),
        precision(precision_on(sums.device(), recipe.train.precision)),
        uploader(sums.device()),
        shares_statistics(!is_published_detr(recipe.model) && statistics.numel() > 0 && group->size() > 1),
        splits_batches(is_axial(recipe.model) && word_features_of(recipe.model) == 0 && recipe.loss.terms.empty() &&
                       group->size() == 1),
        fixed_shapes(!sums.is_cpu()),
        queries_key(is_axial(recipe.model) ? "preprocessing.y_scale" : "model.queries") {
    if (!uses_graphs(recipe, model.device(), group->size())) return;
    graphs.emplace([this](const Fields& fields) { learn({&fields, 1}, {}); });
  }

  // All that happens on the device. Nothing here may read a tensor's value. `batches` are only for their words.
  void learn(std::span<const Fields> uploaded, std::span<const Batch> batches) {
    const at::Tensor statistics_before = statistics.clone();
    network->train();
    const auto back_to_evaluation = c10::make_scope_exit([&] { network->eval(); });
    const at::Tensor totals = count_all_targets(uploaded);
    const at::Tensor terms = sums.new_zeros({kFailures + 1});
    for (size_t i = 0; i < uploaded.size(); ++i) {
      const Turn turn{i == 0, i + 1 == uploaded.size()};
      if (const int64_t parts = splits_batches ? parts_of(uploaded[i]) : 1; parts > 1) {
        terms.add_(learn_in_parts(uploaded[i], parts, totals, turn));
      } else {
        optimizer.add_gradients(loss_of(uploaded[i], batches.empty() ? nullptr : &batches[i].words, totals, terms),
                                turn);
      }
      end(kBackward);
    }
    if (group->size() > 1) {
      group->start_all_reduce(terms);
      if (shares_statistics) group->start_all_reduce(statistics.div_(group->size()));
      group->finish_all_reduces();
      end(kExchange);
    }
    const auto [norm, skipped] = optimizer.update(terms[kFailures].gt(0) | ~terms[kTotal].isfinite());
    statistics.copy_(at::where(skipped, statistics_before, statistics));
    average.follow(optimizer.updates(), skipped);

    terms[kGradientNorm].copy_(norm);
    sums.narrow(0, 0, kSkipped).add_(at::where(skipped, 0.0, terms));
    sums[kSkipped].add_(skipped);
    sums[kSkippedInARow].add_(1).mul_(skipped);
  }

  // Returns the loss's terms.
  at::Tensor learn_in_parts(const Fields& fields, int64_t parts, const at::Tensor& totals, Turn turn) {
    const at::Tensor whole = totals.defined() ? totals : count_targets(targets_of(fields));
    std::vector<at::Tensor> terms(parts);
    const auto loss_of_part = [&](int64_t part) {
      terms[part] = sums.new_zeros({kFailures + 1});
      return loss_of(part_of(fields, part, parts), nullptr, whole, terms[part]);
    };
    optimizer.gradients().add_parts(parts, loss_of_part, turn);
    return at::stack(terms).sum(0);
  }

  // Undefined if the step has only one batch, which the loss counts itself.
  at::Tensor count_all_targets(std::span<const Fields> uploaded) {
    if (uploaded.size() == 1 && group->size() == 1) return {};
    at::Tensor totals = count_targets(targets_of(uploaded[0]));
    for (const Fields& fields : uploaded.subspan(1)) totals += count_targets(targets_of(fields));
    group->start_all_reduce(totals);
    group->finish_all_reduces();
    end(group->size() > 1 ? kExchange : kLoss);
    return totals;
  }

  // Also adds its parts to `terms`. Of calls that run at once, only the first task's changes this state.
  at::Tensor loss_of(const Fields& fields, const WordBatch* words, const at::Tensor& totals, const at::Tensor& terms) {
    const bool leads = current_task == 0;
    const std::vector<Predictions> sets =
        network->forward({fields[kImages], fields[kExtents], words, precision, loss_options.auxiliary, fixed_shapes});
    if (leads) {
      end(kForward);
      queries = 0;
    }
    at::Tensor total = sums.new_zeros({});
    for (const Predictions& predictions : sets) {
      if (leads && !predictions.first_guesses) queries += predictions.logits.size(2);
      const Losses losses = set_loss(predictions, targets_of(fields), loss_options, totals);
      const double weight = predictions.group == TargetGroup::kSpots ? loss_options.cell_weight : 1;
      const at::Tensor weighted = losses.total(loss_options);
      total = total.add(weighted, weight);
      terms.narrow(0, 0, kFailures)
          .add_(at::stack({weighted, losses.label, losses.l1, losses.giou, losses.edges}).detach(), weight);
      terms[kFailures].add_(losses.failed);
    }
    if (leads) end(kLoss);
    return total;
  }

  void end(Phase phase) { laps.end(sums.is_cpu() ? phase : kStep); }

  // Under the model's names, so that the buffers' layout is no part of the format.
  [[nodiscard]] NamedTensors tensors() const {
    NamedTensors named = {{"updates", optimizer.updates()}, {"sums", sums}};
    for (const auto& [name, tensor] : network->state()) {
      const auto place_in = [&own = tensor](const at::Tensor& flat) {
        return flat.as_strided(own.sizes(), own.strides(), own.storage_offset());
      };
      named["model/" + name] = tensor.detach();
      for (const WeightAverage::Pair& pair : average.pairs()) {
        if (tensor.is_alias_of(pair.own)) named["average/" + name] = place_in(pair.average);
      }
      if (!tensor.is_alias_of(optimizer.values())) continue;
      named["mean/" + name] = place_in(optimizer.mean());
      named["variance/" + name] = place_in(optimizer.variance());
    }
    return named;
  }

  void warn_if_queries_run_out(const Batch& batch) {
    const int64_t most = std::ranges::max(batch.counts);
    if (most <= queries || std::exchange(warned_of_queries, true)) return;
    warn("an image has {} objects and the model has {} queries for it, so {} are not learned.\nRaise {}.", most,
         queries, most - queries, queries_key);
  }

  Network* network;
  Group alone;
  Group* group;
  LossOptions loss_options;
  Optimizer optimizer;
  at::Tensor statistics;  // the batch norms', which a skipped step must not leave changed
  WeightAverage average;
  at::Tensor sums;  // [kSums]
  at::ScalarType precision;
  Uploader uploader;
  std::optional<GraphCache> graphs;
  MemoryLimit memory{group->size()};
  bool shares_statistics;  // DETR's are frozen
  bool splits_batches, fixed_shapes;
  PhaseSeconds phases{};
  Laps laps{phases};
  std::string_view queries_key;
  int64_t queries = 0;
  bool warned_of_queries = false;
};

Stepper::Stepper(const Model& model, const Recipe& recipe, Group* group)
    : state_(std::make_unique<State>(model, recipe, group)) {}

Stepper::~Stepper() = default;

void Stepper::step(const Batch& batch, double learning_rate) { step({&batch, 1}, learning_rate); }

void Stepper::step(std::span<const Batch> batches, double learning_rate) {
  state_->memory.step_within(batches, state_->graphs ? &*state_->graphs : nullptr,
                             [&](std::span<const Batch> pieces) { try_step(pieces, learning_rate); });
}

void Stepper::try_step(std::span<const Batch> batches, double learning_rate) {
  State& state = *state_;
  state.laps = Laps(state.phases);
  const bool recorded = state.graphs && batches.size() == 1;
  std::vector<Fields> uploaded;
  for (const Batch& batch : batches) uploaded.push_back(state.uploader.upload(batch, recorded ? kTargetStep : 1));
  state.optimizer.set_learning_rate(learning_rate);
  const int64_t replayed = replayed_steps();
  if (recorded) {
    state.graphs->run(uploaded[0]);
  } else {
    state.learn(uploaded, batches);
  }
  // The axial model's queries depend on the shape, and a replay does not count them.
  if (replayed_steps() == replayed || !batches.back().extents.empty()) state.warn_if_queries_run_out(batches.back());
  state.sums[kSteps].add_(1);
  state.end(kOptimizer);
}

void Stepper::fix_shapes() { state_->fixed_shapes = true; }

void Stepper::seed(uint64_t seed) const {
  // The CPU's generator takes only the low 32 bits.
  for (const at::Device device : {at::Device(at::kCPU), state_->sums.device()}) {
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed ^ (seed >> 32U));
  }
}

void Stepper::with_average(const std::function<void()>& work) const {
  state_->average.swap();
  const auto swap_back = c10::make_scope_exit([&] { state_->average.swap(); });
  work();
}

std::string Stepper::save(std::string_view state) const {
  NamedTensors tensors = state_->tensors();
  tensors[kStateTensor] = at::from_blob(const_cast<char*>(state.data()), {std::ssize(state)}, at::kByte);
  tensors[kChecksumTensor] = at::zeros({4}, at::kByte);
  return encode_safetensors(tensors);
}

void Stepper::load(const StoredWeights& stored, const std::string& file) {
  for (const auto& [name, tensor] : state_->tensors()) {
    const auto entry = stored.tensors.find(name);
    if (entry == stored.tensors.end() || entry->second.shape != tensor.sizes()) {
      throw InputError("{}: expected a tensor \"{}\" of shape {}.\nThis checkpoint is not this run's.", file, name,
                       c10::str(tensor.sizes()));
    }
    tensor.copy_(tensor_of(entry->second));
  }
  state_->network->fold_constants();
}

PhaseSeconds Stepper::take_phase_seconds() { return std::exchange(state_->phases, {}); }

int64_t Stepper::replayed_steps() const { return state_->graphs ? state_->graphs->replays() : 0; }

bool Stepper::skipped_last_step() const { return state_->sums[kSkippedInARow].item<float>() > 0; }

StepReport Stepper::read_report() {
  const at::Tensor host = state_->sums.to(at::kCPU, at::kDouble);
  const auto sums = host.accessor<double, 1>();
  state_->sums.narrow(0, 0, kSkippedInARow).zero_();
  const auto steps = static_cast<int64_t>(sums[kSteps]);
  const auto mean = [&](Sum sum) { return sums[sum] / (sums[kSteps] - sums[kSkipped]); };
  return {mean(kTotal),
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
