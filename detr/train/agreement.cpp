#include "detr/train/agreement.h"

#include <ATen/Context.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cdist.h>
#include <ATen/ops/scalar_tensor.h>
#include <c10/util/ScopeExit.h>

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/random.h"
#include "detr/process.h"
#include "detr/train/upload.h"
#include "detr/zoo/forward.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

// What a piece of work gives on the made-up images of a seed, on the host.
using Trial = std::function<NamedTensors(uint64_t seed)>;

// What differs. Empty if nothing does.
using Difference = std::string (*)(const NamedTensors& expected, const NamedTensors& found);

// Noise, since a real image's blank parts give ties, which two devices may break differently.
Batch made_up_batch(const ModelCard& card, int64_t size, uint64_t seed) {
  constexpr int kSmallSide = 256;
  Batch batch{.size = size, .max_targets = 3, .counts = std::vector<int64_t>(size, 3)};
  if (const auto* text = std::get_if<TextScaling>(&card.preprocessing)) {
    batch.height = std::clamp(kSmallSide / 2, text->min_height, text->max_height);
    batch.width = text->min_width;
  } else {
    const auto& resizing = std::get<Resizing>(card.preprocessing);
    batch.height = resizing.height > 0 ? resizing.height : std::min(resizing.long_side, kSmallSide);
    batch.width = resizing.height > 0 ? resizing.width : batch.height;
    for (int64_t i = 0; i < size; ++i) batch.extents.insert(batch.extents.end(), {batch.height, batch.width});
    if (resizing.height == 0) batch.extents.back() -= batch.width / 4;
  }
  Random random{seed};
  batch.pixels.resize(size * batch.height * batch.width * (batch.extents.empty() ? 1 : 3));
  for (uint8_t& pixel : batch.pixels) pixel = static_cast<uint8_t>(random.integer(0, 255));
  const auto share = [&](double least, double most) { return static_cast<float>(random.uniform(least, most)); };
  const int features = card.model.traits.word_features;
  for (int64_t i = 0; i < size * batch.max_targets; ++i) {
    batch.labels.push_back(random.integer(0, static_cast<int>(card.classes.size()) - 1));
    batch.boxes.insert(batch.boxes.end(), {share(0.3, 0.7), share(0.3, 0.7), share(0.1, 0.5), share(0.1, 0.5)});
    if (features == 0) continue;
    WordBatch& words = batch.words;
    words.max_words = batch.max_targets;
    words.corners.insert(words.corners.end(), {share(0, 0.4), share(0, 0.4), share(0.5, 1), share(0.5, 1)});
    words.rows.push_back(i);
    words.columns.push_back(random.integer(0, features - 1));
    words.values.push_back(1);
  }
  return batch;
}

// Those `fields`, and masks if the model reads any.
void add_made_up_fields(Batch& batch, const std::vector<TargetField>& fields, int mask_stride) {
  const auto count_of = [&](const TargetField& field) {
    return batch.labels.size() * c10::multiply_integers(field.shape);
  };
  batch.fields = fields;
  for (TargetField& field : batch.fields) field.numbers.assign(count_of(field), 0.5);
  if (mask_stride == 0) return;
  batch.fields.push_back({kMaskField, {divide_up(batch.height, mask_stride), divide_up(batch.width, mask_stride)}});
  batch.fields.back().bytes.assign(count_of(batch.fields.back()), 255);
}

Model copy_on(const std::string& device, const ModelCard& card, const Model& model) {
  Model copy(card, std::nullopt, device);
  const NamedTensors weights = model.network().state();
  for (const auto& [name, tensor] : copy.network().state()) tensor.detach().copy_(weights.at(name));
  copy.network().fold_constants();
  return copy;
}

// A user's model may draw random numbers of its own, or need a GPU.
bool repeats_itself(const Trial& trial) try {
  const NamedTensors first = trial(0);
  return std::ranges::all_of(trial(0), [&](const auto& item) { return item.second.equal(first.at(item.first)); });
} catch (const c10::Error&) {
  return false;
}

std::string fault_of(const Trial& on_cpu, const std::function<Trial()>& start_on_device, Difference difference) try {
  const Trial on_device = start_on_device();
  const auto fault_at = [&](uint64_t seed) { return difference(on_cpu(seed), on_device(seed)); };
  // Rounding can tip one close match the other way, so one miss is forgiven if two more trials agree.
  const std::string fault = fault_at(0);
  return fault.empty() || (fault_at(1).empty() && fault_at(2).empty()) ? "" : fault;
} catch (const c10::OutOfMemoryError&) {
  throw;
} catch (const c10::Error& error) {
  return describe(error);
}

// False if the two cannot be compared.
bool choose_path_that_agrees(const std::string& device, std::string_view work, const Trial& on_cpu,
                             const std::function<Trial()>& start_on_device, Difference difference) {
  // TF32's rounding would hide a small fault.
  const at::NoTF32Guard exact_products;
  const auto round_convolutions = [](at::Float32Precision precision) {
    at::globalContext().setFloat32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV, precision);
  };
  const auto before = at::globalContext().float32Precision(at::Float32Backend::CUDA, at::Float32Op::CONV);
  const auto round_as_before = c10::make_scope_exit([&] { round_convolutions(before); });
  round_convolutions(at::Float32Precision::IEEE);

  const std::string fault = fault_of(on_cpu, start_on_device, difference);
  if (fault.empty()) return true;
  if (!repeats_itself(on_cpu)) {
    warn("{} on {} cannot be compared with the CPU's, where this model does not give one result twice.", work, device);
    return false;
  }
  const bool was_plain = twin_selected(Kernel::kMatcher);
  select_twins(true);
  const std::string plain_fault = fault_of(on_cpu, start_on_device, difference);
  if (plain_fault.empty()) {
    warn("{} on {} differs from the CPU's: {}.\nThe plain ATen path agrees, and is used instead. It is slower.", work,
         device, fault);
    return true;
  }
  if (!was_plain) restore_twins();
  throw InputError(
      "{} on {} differs from the CPU's: {}. So does the plain ATen path: {}.\nUse --device cpu, or another GPU or "
      "driver.",
      work, device, fault, plain_fault);
}

// A row for each query: its logits, and its box on a scale where a hundredth of the image counts as much as 0.1.
Trial prediction_by(const Model& model) {
  return [model](uint64_t seed) -> NamedTensors {
    const c10::InferenceMode no_gradients;
    const Batch batch = made_up_batch(model.card(), 1, seed);
    const at::Tensor images = Uploader(at::kCPU).upload(batch, 1)[kImages].to(at::Device(model.device()));
    const Outputs outputs = last_outputs(run_network(
        model.network(), model.card(), {.images = images, .words = &batch.words, .fixed_shapes = true, .exact = true}));
    return {{"queries", at::cat({outputs.logits[0], outputs.boxes[0].mul(10)}, 1)}};
  };
}

// Queries that are chosen by their scores may come in another order, and the last few may be others.
std::string difference_of_queries(const NamedTensors& expected, const NamedTensors& found) {
  constexpr double kNear = 0.1;
  const at::Tensor distances = at::cdist(expected.at("queries"), found.at("queries"), INFINITY);
  const int64_t count = distances.size(0);
  const auto near = distances.amin(1).le(kNear).sum().item<int64_t>();
  if (found.at("queries").isnan().any().item<bool>()) return "it has NaN";
  return 10 * near >= 9 * count ? "" : fmt::format("{} of {} queries have other scores or boxes", count - near, count);
}

// Without random numbers, which differ by device, and without what changes the gradients after the backward pass.
Recipe for_comparing(Recipe recipe, const Model& model) {
  Json settings = model.card().model.settings.json();
  for (const auto& [key, value] : settings.items()) {
    if (value.is_number() && (key.ends_with("dropout") || key.ends_with("noise"))) value = 0;
  }
  recipe.model.settings = Settings(settings, model.card().model.settings.source());
  Json loss = recipe.loss_settings.json();
  for (const char* key : {"mask_weight", "dice_weight"}) {  // masks may be compared at random points
    if (loss.contains(key)) loss[key] = 0;
  }
  recipe.loss_settings = Settings(loss, recipe.loss_settings.source());
  recipe.loss.terms.clear();
  recipe.optimizer.clip_norm = recipe.optimizer.muon_lr_scale = recipe.train.ema_span = recipe.train.init_share = 0;
  recipe.optimizer.backbone_lr_scale = 1;  // a CPU keeps a frozen one's features in half precision
  return recipe;
}

constexpr const char* kLossOfTrial = "the loss";

Trial step_on(const std::string& device, const Model& model, const Recipe& recipe, int warm_ups,
              const PrepareCopy& prepare, const std::vector<TargetField>& fields) {
  ModelCard card = model.card();
  card.model.settings = recipe.model.settings;
  const auto copy = std::make_shared<Model>(copy_on(device, card, model));
  const auto stepper = std::make_shared<Stepper>(*copy, recipe);
  stepper->fix_shapes();
  if (prepare) prepare(*copy, *stepper);
  Trial step = [copy, stepper, fields, batches = std::min(recipe.train.accumulate, 2)](uint64_t seed) {
    Batch batch = made_up_batch(copy->card(), 2, seed);
    add_made_up_fields(batch, fields, copy->card().model.traits.mask_stride);
    // A step may read the running statistics that it moves.
    std::vector<std::pair<at::Tensor, at::Tensor>> buffers;
    for (const at::Tensor& buffer : copy->network().buffers()) buffers.emplace_back(buffer, buffer.clone());
    stepper->step(std::vector(batches, batch), /*learning_rate=*/0);
    for (const auto& [buffer, before] : buffers) buffer.copy_(before);
    NamedTensors result = stepper->gradients();
    for (auto& [name, gradient] : result) gradient = gradient.to(at::kCPU, at::kFloat, false, /*copy=*/true);
    result[kLossOfTrial] = at::scalar_tensor(stepper->read_report().loss);
    return result;
  };
  for (int i = 0; i < warm_ups; ++i) step(100 + i);
  return step;
}

// A skipped step's loss is NaN, and so differs.
std::string difference_of_loss(const NamedTensors& expected, const NamedTensors& found, double share) {
  const auto wanted = expected.at(kLossOfTrial).item<double>();
  const auto loss = found.at(kLossOfTrial).item<double>();
  return std::abs(loss - wanted) <= share * std::abs(wanted) ? ""
                                                             : fmt::format("the loss is {:g}, not {:g}", loss, wanted);
}

std::string difference_of_step(const NamedTensors& expected, const NamedTensors& found) {
  constexpr double kShareOfOwn = 0.05;
  constexpr double kShareOfLargest = 0.002;  // some gradients are 0 but for rounding
  if (std::string fault = difference_of_loss(expected, found, 0.01); !fault.empty()) return fault;
  const auto norm = [](const at::Tensor& tensor) { return tensor.norm().item<double>(); };
  double largest = 0;
  for (const auto& [name, gradient] : expected) largest = std::max(largest, name == kLossOfTrial ? 0 : norm(gradient));
  for (const auto& [name, gradient] : expected) {
    const double error = norm(found.at(name).sub(gradient));
    if (error <= (kShareOfOwn * norm(gradient)) + (kShareOfLargest * largest)) continue;
    return fmt::format("the gradient of {} is off by {:.3g}, and its norm is {:.3g}", name, error, norm(gradient));
  }
  return "";
}

}  // namespace

void compare_prediction_with_cpu(const Model& model) {
  choose_path_that_agrees(
      model.device(), "a prediction", prediction_by(copy_on("cpu", model.card(), model)),
      [&] { return prediction_by(model); }, difference_of_queries);
}

void compare_step_with_cpu(const Model& model, const Recipe& recipe, const PrepareCopy& prepare,
                           const std::vector<TargetField>& fields) {
  // A shape runs directly once, and is then recorded. The third step is a replay on other values than were recorded.
  constexpr int kStepsBeforeReplay = 2;
  const Recipe as_asked = for_comparing(recipe, model);
  Recipe exact = as_asked;
  exact.train.precision = TrainingPrecision::kFloat;
  const auto on_device = [&](const Recipe& how) {
    return [&] { return step_on(model.device(), model, how, kStepsBeforeReplay, prepare, fields); };
  };
  const Trial step_on_cpu = step_on("cpu", model, exact, 0, {}, fields);
  if (!choose_path_that_agrees(model.device(), "a training step", step_on_cpu, on_device(exact), difference_of_step))
    return;
  note("{} agrees with the CPU on a step's loss and gradients.", model.device());
  if (!trains_in_bfloat16(model, recipe)) return;
  // Its rounding changes the matches, so only a gross fault can be told.
  choose_path_that_agrees(model.device(), "a training step in bf16", step_on_cpu, on_device(as_asked),
                          [](const NamedTensors& expected, const NamedTensors& found) {
                            return difference_of_loss(expected, found, 0.25);
                          });
}

}  // namespace detr
