#include "detr/train/step.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <set>

#include "base/messages.h"
#include "detr/loss/set_loss.h"
#include "detr/models/layers/graph_network.h"
#include "detr/runtime/tasks.h"
#include "detr/train/batch_parts.h"
#include "detr/train/checkpoints.h"
#include "detr/train/ema.h"
#include "detr/train/graphs.h"
#include "detr/train/loss_sums.h"
#include "detr/train/memory_limit.h"
#include "detr/train/optimizer.h"
#include "detr/train/upload.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/forward.h"
#include "kernels/cuda/stream.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using Uploaded = std::vector<at::Tensor>;

// For graphs, targets are padded to a multiple of this and images to one of that, so that shapes are few.
constexpr int64_t kTargetStep = 128;
constexpr int kImageStep = 128;

at::Tensor gather_statistics(const Network& network, const at::TensorOptions& options) {
  std::vector<at::Tensor> buffers = network.buffers();
  std::erase_if(buffers, [](const at::Tensor& buffer) { return !buffer.is_floating_point(); });
  return buffers.empty() ? at::zeros({0}, options) : gather_into_one(buffers);
}

Optimizer optimizer_for(const Model& model, const OptimizerOptions& options, Group* group) {
  const std::string& prefix = model.card().model.architecture->backbone_prefix;
  std::vector<at::Tensor> backbone;
  std::vector<at::Tensor> others;
  std::set<const void*> seen;
  for (const auto& item : model.network().named_parameters()) {
    if (!seen.insert(item.value().unsafeGetTensorImpl()).second) continue;  // one that two layers share
    const bool in_backbone = !prefix.empty() && item.key().starts_with(prefix);
    if (in_backbone && options.backbone_lr_scale == 0) item.value().requires_grad_(false);
    if (item.value().requires_grad()) (in_backbone ? backbone : others).push_back(item.value());
  }
  if (backbone.empty() && others.empty()) {
    throw InputError("none of the model's parameters is left to train.\nRaise optimizer.backbone_lr_scale above 0.");
  }
  return {others, options, backbone, group};
}

// dlib's solver is on the host.
bool uses_graphs(const Model& model, const Recipe& recipe) {
  const bool capturable = model.network().capturable() && std::ranges::all_of(recipe.loss.terms, &LossTerm::capturable);
  return capturable && model.device() != "cpu" && recipe.train.cuda_graphs && recipe.loss.solver == Solver::kNative &&
         (recipe.model.traits.word_features == 0 || recipe.model.traits.records_words) &&
         !twin_selected(Kernel::kMatcher);
}

// What stands for `own` in a buffer with the layout of the one that it is a part of.
at::Tensor place_in(const at::Tensor& flat, const at::Tensor& own) {
  return flat.as_strided(own.sizes(), own.strides(), own.storage_offset());
}

StepCounts unpacked(const at::Tensor& counts) {
  return {counts[0], counts[1], counts.size(0) > 2 ? counts.slice(0, 2) : at::Tensor(), /*one_batch=*/false};
}

}  // namespace

bool trains_in_bfloat16(const Model& model, const Recipe& recipe) {
  const TrainingPrecision asked = recipe.train.precision;
  const bool by_default = recipe.model.traits.prefers_bfloat16 && computes_bfloat16(at::Device(model.device()));
  return asked == TrainingPrecision::kBFloat16 || (asked == TrainingPrecision::kAuto && by_default);
}

struct Stepper::State {
  State(const Model& model, const Recipe& recipe, Group* processes)
      : whole(&model),
        network(&model.network()),
        card(&model.card()),
        group(processes != nullptr ? processes : &alone),
        criterion(make_criterion(recipe)),
        optimizer(optimizer_for(model, recipe.optimizer, group)),
        statistics(gather_statistics(*network, optimizer.values().options())),
        statistics_before(statistics.clone()),
        ema({optimizer.values(), statistics}, recipe.train.ema_span, recipe.train.init_share),
        sums(statistics.options()),
        device(statistics.device()),
        precision(trains_in_bfloat16(model, recipe) ? at::kBFloat16 : at::kFloat),
        uploader(device),
        auxiliary(recipe.loss.auxiliary),
        has_terms(!recipe.loss.terms.empty()),
        fixed_shapes(!device.is_cpu()) {}

  [[nodiscard]] const Traits& traits() const { return card->model.traits; }

  [[nodiscard]] Targets targets_of(const Uploaded& fields) const {
    Targets targets{fields[kLabels], fields[kBoxes], fields[kCounts]};
    for (size_t i = 0; i < field_names.size(); ++i) targets.fields[field_names[i]] = fields[kFirstOwnField + i];
    return targets;
  }

  void learn_directly(std::span<const Uploaded> uploaded, std::span<const Batch> batches) {
    const int threads = at::get_num_threads();
    const bool splits = traits().splits_batches && device.is_cpu();
    const BatchParts parts =
        splits ? parts_for(std::ranges::min_element(batches, {}, &Batch::size)->size, threads) : BatchParts{1, threads};
    if (parts.count == 1 || parts.threads_each == 1) {
      learn(uploaded, batches, parts.count);
      return;
    }
    if (!thread_groups || thread_groups->size() != parts.count) thread_groups.emplace(parts.count, parts.threads_each);
    thread_groups->lead([&] { learn(uploaded, batches, parts.count); });
  }

  // All that happens on the device. Nothing here may read a tensor's value. `batches` are only for their words.
  void learn(std::span<const Uploaded> uploaded, std::span<const Batch> batches, int64_t part_count) {
    statistics_before.copy_(statistics);
    network->train();
    const auto back_to_evaluation = c10::make_scope_exit([&] { network->eval(); });
    StepCounts counts = count_step(uploaded);
    at::Tensor row;
    for (size_t i = 0; i < uploaded.size(); ++i) {
      const Turn turn{i == 0, i + 1 == uploaded.size()};
      std::vector<BatchLoss> parts(part_count);
      if (part_count > 1) {
        counts.one_batch = false;
        add_parts(uploaded[i], batches[i], counts, turn, parts);
      } else {
        parts[0] = loss_of(uploaded[i], batches.empty() ? nullptr : &batches[i].words, counts);
        optimizer.add_gradients(parts[0].total, turn);
      }
      for (const BatchLoss& part : parts) row = row.defined() ? row + sums.row_of(part) : sums.row_of(part);
      end(kBackward);
    }
    if (group->size() > 1) all_reduce(row);
    update(row);
  }

  void add_parts(const Uploaded& fields, const Batch& batch, const StepCounts& counts, Turn turn,
                 std::vector<BatchLoss>& parts) {
    std::atomic<int64_t> next_part{0};
    const auto loss_of_part = [&](int64_t part) {
      // A user's terms need not be safe in threads, and may draw random numbers.
      const PartsTurn own_turn(has_terms ? &next_part : nullptr, part);
      const int64_t first = batch.size * part / std::ssize(parts);
      const int64_t last = batch.size * (part + 1) / std::ssize(parts);
      const WordBatch words = batch.words.max_words > 0 ? slice_of(batch, first, last).words : WordBatch();
      return (parts[part] = loss_of(rows_of_each(fields, first, last), &words, counts, &own_turn)).total;
    };
    optimizer.gradients().add_parts(std::ssize(parts), loss_of_part, turn);
  }

  // A step as one graph if it is one batch. Otherwise each batch is a graph and the update is another, since
  // whole steps would have too many sets of shapes. True if all was replayed.
  bool learn_in_graphs(GraphCache& cache, std::vector<Uploaded> uploaded) {
    if (uploaded.size() == 1 && group->size() == 1) {
      return cache.run("step", uploaded[0], [this](const Uploaded& fields) { learn({&fields, 1}, {}, 1); });
    }
    statistics_before.copy_(statistics);
    optimizer.gradients().flat().zero_();
    if (row_so_far.defined()) row_so_far.zero_();
    const at::Tensor counts = packed_counts(uploaded);
    bool replayed = true;
    for (Uploaded& fields : uploaded) {
      fields.push_back(counts);
      replayed &= cache.run("batch", fields, [this](const Uploaded& kept) { add_batch(kept, unpacked(kept.back())); });
    }
    if (group->size() > 1) {
      optimizer.gradients().share_marked();
      all_reduce(row_so_far);
    }
    return cache.run("update", {row_so_far}, [this](const Uploaded& row) { update(row[0]); }) && replayed;
  }

  void add_batch(const Uploaded& fields, const StepCounts& counts) {
    network->train();
    const auto back_to_evaluation = c10::make_scope_exit([&] { network->eval(); });
    const BatchLoss loss = loss_of(fields, nullptr, counts);
    optimizer.gradients().add_and_mark(loss.total);
    const at::Tensor row = sums.row_of(loss);
    if (!row_so_far.defined()) row_so_far = at::zeros_like(row);  // the first batch is never recorded
    row_so_far.add_(row);
  }

  void update(const at::Tensor& row) {
    const auto [norm, skipped] = optimizer.update(LossSums::is_bad(row));
    statistics.copy_(at::where(skipped, statistics_before, statistics));
    ema.follow(optimizer.updates(), skipped);
    sums.add(row, norm, skipped);
  }

  // The statistics become their mean over the processes. Only the change is sent, so frozen ones keep their bits.
  void all_reduce(const at::Tensor& row) {
    group->start_all_reduce(row);
    if (statistics.numel() > 0) group->start_all_reduce(statistics.sub_(statistics_before).div_(group->size()));
    group->finish_all_reduces();
    statistics.add_(statistics_before);
    end(kExchange);
  }

  [[nodiscard]] StepCounts count_batch(const Uploaded& fields) const {
    StepCounts counts = counts_of(targets_of(fields));
    counts.own = criterion->count(targets_of(fields));
    return counts;
  }

  StepCounts count_step(std::span<const Uploaded> uploaded) {
    return uploaded.size() == 1 && group->size() == 1 ? count_batch(uploaded[0]) : unpacked(packed_counts(uploaded));
  }

  at::Tensor packed_counts(std::span<const Uploaded> uploaded) {
    at::Tensor all;
    for (const Uploaded& fields : uploaded) {
      const StepCounts counts = count_batch(fields);
      at::Tensor flat = at::stack({counts.targets, counts.images});
      if (counts.own.defined()) flat = at::cat({flat, counts.own.flatten().to(at::kFloat)});
      all = all.defined() ? all + flat : flat;
    }
    group->start_all_reduce(all);
    group->finish_all_reduces();
    end(group->size() > 1 ? kExchange : kLoss);
    return all;
  }

  // Of calls that run at once, only the first task's changes this state.
  BatchLoss loss_of(const Uploaded& fields, const WordBatch* words, const StepCounts& counts,
                    const PartsTurn* turn = nullptr) {
    const bool leads = current_task == 0;
    const Targets targets = targets_of(fields);
    const std::vector<Predictions> sets =
        run_network(*network, *card,
                    {fields[kImages],
                     fields[kExtents],
                     words,
                     precision,
                     auxiliary,
                     fixed_shapes,
                     &targets,
                     {fields[kWordCorners], fields[kWordIndices], fields[kWordValues]},
                     /*exact=*/false,
                     comes_again});
    if (leads) {
      end(kForward);
      queries = 0;
      for (const Predictions& set : sets) queries += set.auxiliary ? 0 : set.logits.size(2);
    }
    if (turn != nullptr) turn->wait();
    BatchLoss loss{criterion->losses(sets, targets, counts)};
    loss.total = loss.losses.total();
    if (leads) end(kLoss);
    return loss;
  }

  void end(Phase phase) { laps.end(device.is_cpu() ? phase : kStep); }

  // Under the model's names, so that the buffers' layout is no part of the format.
  [[nodiscard]] NamedTensors tensors() const {
    NamedTensors named = sums.fixed_tensors();
    named["updates"] = optimizer.updates();
    for (const auto& [name, tensor] : network->state()) {
      named["model/" + name] = tensor.detach();
      for (const Ema::Pair& pair : ema.pairs()) {
        if (!tensor.is_alias_of(pair.own)) continue;
        named["ema/" + name] = place_in(pair.average, tensor);
        if (pair.init.defined()) named["init/" + name] = place_in(pair.init, tensor);
      }
      if (!tensor.is_alias_of(optimizer.values())) continue;
      named["mean/" + name] = place_in(optimizer.mean(), tensor);
      named["variance/" + name] = place_in(optimizer.variance(), tensor);
    }
    return named;
  }

  void warn_if_queries_run_out(const Batch& batch) {
    const int64_t most = std::ranges::max(batch.counts);
    if (most <= queries || std::exchange(warned_of_queries, true)) return;
    warn("an image has {} objects and the model has {} queries for it, so {} are not learned.\nRaise {}.", most,
         queries, most - queries, traits().queries_setting);
  }

  const Model* whole;
  Network* network;
  const ModelCard* card;
  Group alone;
  Group* group;
  std::shared_ptr<const Criterion> criterion;
  Optimizer optimizer;
  at::Tensor statistics, statistics_before;  // the batch norms', which a skipped step must not leave changed
  Ema ema;
  LossSums sums;
  at::Device device;
  at::ScalarType precision;
  Uploader uploader;
  std::optional<ThreadGroups> thread_groups;
  std::optional<GraphCache> graphs;
  at::Tensor row_so_far;  // of a step that is several graphs
  int64_t replayed_steps = 0;
  MemoryLimit memory{group->size()};
  bool auxiliary, has_terms, fixed_shapes;
  PhaseSeconds phases{};
  Laps laps{phases};
  // Of this step's batches.
  std::vector<std::string> field_names;
  bool comes_again = true;
  int64_t queries = 0;
  bool warned_of_queries = false;
};

Stepper::Stepper(const Model& model, const Recipe& recipe, Group* group)
    : state_(std::make_unique<State>(model, recipe, group)) {
  if (uses_graphs(model, recipe)) record_with(make_graph_recorder());
}

Stepper::~Stepper() = default;

int Stepper::batch_padding() const { return state_->graphs ? kImageStep : 1; }

void Stepper::step(const Batch& batch, double learning_rate) { step({&batch, 1}, learning_rate); }

void Stepper::step(std::span<const Batch> batches, double learning_rate) {
  state_->memory.step_within(batches, state_->graphs ? &*state_->graphs : nullptr,
                             [&](std::span<const Batch> pieces) { try_step(pieces, learning_rate); });
}

void Stepper::step(int64_t pages, const LessonOf& lesson_of, double learning_rate) {
  constexpr int64_t kPagesAPart = 4;  // their activations stay in a core's cache
  State& state = *state_;
  state.laps = Laps(state.phases);
  state.optimizer.set_learning_rate(learning_rate);
  const auto& network = dynamic_cast<const GraphNetwork&>(*state.network);
  const int64_t count = std::max<int64_t>(pages / kPagesAPart, 2);
  std::vector<GraphLesson> lessons(count);  // the backward pass reads them
  std::vector<BatchLoss> parts(count);
  const auto loss_of_part = [&](int64_t part) {
    const int64_t first = pages * part / count;
    lessons[part] = lesson_of(first, std::max(pages * (part + 1) / count, first + 1));
    parts[part].losses.add(network.losses(lessons[part]), "", 1.0 / static_cast<double>(pages * state.group->size()));
    return parts[part].total = parts[part].losses.total();
  };
  state.optimizer.gradients().add_parts(count, loss_of_part, {});
  at::Tensor row;
  for (const BatchLoss& part : parts) row = row.defined() ? row + state.sums.row_of(part) : state.sums.row_of(part);
  state.end(kBackward);
  if (state.group->size() > 1) state.all_reduce(row);
  state.update(row);
  state.end(kOptimizer);
}

void Stepper::try_step(std::span<const Batch> batches, double learning_rate) {
  State& state = *state_;
  state.laps = Laps(state.phases);
  const bool recorded = state.graphs && !state.graphs->dropped();
  state.field_names.clear();
  for (const TargetField& field : batches[0].fields) state.field_names.push_back(field.name);
  state.comes_again = std::ranges::all_of(batches, &Batch::comes_again);
  std::vector<Uploaded> uploaded;
  for (const Batch& batch : batches) uploaded.push_back(state.uploader.upload(batch, recorded ? kTargetStep : 1));
  state.optimizer.set_learning_rate(learning_rate);
  bool replayed = false;
  if (recorded) {
    replayed = state.learn_in_graphs(*state.graphs, std::move(uploaded));
  } else {
    state.learn_directly(uploaded, batches);
  }
  state.replayed_steps += replayed ? 1 : 0;
  // A replay does not count queries that depend on the shape.
  if (!replayed || state.traits().queries > 0) state.warn_if_queries_run_out(batches.back());
  state.end(kOptimizer);
}

void Stepper::fix_shapes() { state_->fixed_shapes = true; }

void Stepper::record_with(std::unique_ptr<GraphRecorder> recorder) {
  fix_shapes();
  state_->optimizer.gradients().prepare_marks(*recorder);
  state_->graphs.emplace(std::move(recorder));
}

void Stepper::seed(uint64_t seed) const {
  // The CPU's generator takes only the low 32 bits.
  for (const at::Device device : {at::Device(at::kCPU), state_->device}) {
    at::Generator generator = at::globalContext().defaultGenerator(device);
    const std::scoped_lock lock(generator.mutex());
    generator.set_current_seed(seed ^ (seed >> 32U));
  }
}

void Stepper::with_ema(const std::function<void()>& work) const {
  state_->ema.swap();
  const auto swap_back = c10::make_scope_exit([&] { state_->ema.swap(); });
  work();
}

std::string Stepper::save(std::string_view state) const {
  NamedTensors tensors = state_->tensors();
  tensors.merge(state_->sums.named_tensors());
  for (const auto& [name, bytes] : {std::pair(kStateTensor, state), {kTrainedOnTensor, state_->whole->trained_on()}}) {
    if (!bytes.empty()) tensors[name] = at::from_blob(const_cast<char*>(bytes.data()), {std::ssize(bytes)}, at::kByte);
  }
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
  state_->sums.load_named(stored);
  state_->network->fold_constants();
}

NamedTensors Stepper::gradients() const {
  NamedTensors named;
  for (const auto& [name, own] : state_->network->state()) {
    if (own.is_alias_of(state_->optimizer.values())) named[name] = place_in(state_->optimizer.gradients().flat(), own);
  }
  return named;
}

PhaseSeconds Stepper::take_phase_seconds() { return std::exchange(state_->phases, {}); }

int64_t Stepper::replayed_steps() const { return state_->replayed_steps; }

int64_t Stepper::skipped_in_a_row() const { return state_->sums.skipped_in_a_row(); }

StepReport Stepper::read_report() { return state_->sums.take_report(); }

}  // namespace detr
