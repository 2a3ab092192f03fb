#include "tools/bench/step_bench.h"

#include <torch/csrc/autograd/profiler_kineto.h>

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/random.h"
#include "detr/train/schedule.h"
#include "detr/train/step.h"
#include "detr/zoo/recipes.h"
#include "kernels/sizes.h"
#include "tools/bench/count_flops.h"
#include "tools/bench/kernels_bench.h"
#include "tools/bench/measure.h"

namespace detr::bench {
namespace {

// A median table: itself, its header, its rows and its columns, in so many of the model's pixels.
constexpr int kRows = 15, kColumns = 5;
constexpr std::array<int64_t, 2> kColourSize = {560, 1000}, kGreySize = {208, 384};

constexpr int kWarmUpSteps = 3;
constexpr size_t kKernelsShown = 45;

void add_table(Batch& batch) {
  const auto add = [&](int64_t label, std::initializer_list<double> box) {
    batch.labels.push_back(label);
    for (const double value : box) batch.boxes.push_back(static_cast<float>(value));
  };
  add(0, {0.5, 0.5, 0.9, 0.9});
  add(3, {0.5, 0.05 + (0.45 / kRows), 0.9, 0.9 / kRows});
  for (int i = 0; i < kColumns; ++i) add(1, {0.05 + (0.9 * (i + 0.5) / kColumns), 0.5, 0.9 / kColumns, 0.9});
  for (int i = 0; i < kRows; ++i) add(2, {0.5, 0.05 + (0.9 * (i + 0.5) / kRows), 0.9, 0.9 / kRows});
  batch.counts.push_back(batch.max_targets);
}

TargetField masks_of_boxes(const Batch& batch, int stride) {
  TargetField masks{kMaskField, {divide_up(batch.height, stride), divide_up(batch.width, stride)}};
  for (size_t first = 0; first < batch.boxes.size(); first += 4) {
    const auto is_inside = [&](size_t axis, int64_t cell) {
      const double share = (static_cast<double>(cell) + 0.5) / static_cast<double>(masks.shape[1 - axis]);
      return 2 * std::abs(share - batch.boxes[first + axis]) < batch.boxes[first + axis + 2];
    };
    for (int64_t y = 0; y < masks.shape[0]; ++y) {
      for (int64_t x = 0; x < masks.shape[1]; ++x) masks.bytes.push_back(is_inside(0, x) && is_inside(1, y) ? 255 : 0);
    }
  }
  return masks;
}

bool takes_colour(const Recipe& recipe) { return recipe.model.architecture->images == ImageKind::kColour; }

// Null unless every image is stretched to one size.
const Resizing* fixed_size_of(const Recipe& recipe) {
  const auto* resizing = std::get_if<Resizing>(&recipe.preprocessing);
  return resizing != nullptr && resizing->height > 0 ? resizing : nullptr;
}

std::array<int64_t, 2> image_size(const Recipe& recipe) {
  if (const Resizing* fixed = fixed_size_of(recipe)) return {fixed->height, fixed->width};
  return takes_colour(recipe) ? kColourSize : kGreySize;
}

// With the padding that training would give it.
Batch made_up_batch(const Recipe& recipe, int64_t size, int padding) {
  const bool colour = takes_colour(recipe);
  const auto [height, width] = image_size(recipe);
  const int step = colour && fixed_size_of(recipe) == nullptr ? padding : 1;
  Batch batch{size, round_up(height, step), round_up(width, step), 2 + kRows + kColumns};
  batch.pixels.resize(size * batch.height * batch.width * (colour ? 3 : 1));
  Random random{0};
  for (uint8_t& pixel : batch.pixels) pixel = static_cast<uint8_t>(random.integer(0, 255));
  for (int64_t i = 0; i < size; ++i) {
    add_table(batch);
    if (colour) batch.extents.insert(batch.extents.end(), {height, width});
  }
  if (const int stride = recipe.model.traits.mask_stride; stride > 0) batch.fields = {masks_of_boxes(batch, stride)};
  return batch;
}

// The GPU's kernels in one call, longest first.
Json kernels_of(const std::function<void()>& call) {
  namespace profiler = torch::autograd::profiler;
  const profiler::ProfilerConfig config(profiler::ProfilerState::KINETO);
  const std::set<profiler::ActivityType> activities = {profiler::ActivityType::CUDA};
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities);
  call();
  const std::unique_ptr<profiler::ProfilerResult> result = profiler::disableProfiler();
  std::map<std::string, std::pair<double, int>> totals;
  for (const profiler::KinetoEvent& event : result->events()) {
    if (event.deviceType() != at::kCUDA) continue;
    totals[event.name()].first += static_cast<double>(event.durationNs()) / 1e3;
    ++totals[event.name()].second;
  }
  std::vector<Json> kernels;
  kernels.reserve(totals.size());
  for (const auto& [name, total] : totals)
    kernels.push_back({{"name", name}, {"microseconds", total.first}, {"launches", total.second}});
  std::ranges::sort(kernels, [](const Json& a, const Json& b) { return a["microseconds"] > b["microseconds"]; });
  return kernels;
}

Json time_steps(const StepRequest& request, const std::string& config, const Recipe& recipe, int size) {
  forget_peak_memory(c10::Device(request.device));
  const Model model({recipe.model, recipe.preprocessing, numbered({kTableClasses.begin(), kTableClasses.end()})}, 0,
                    request.device);
  Stepper stepper(model, recipe);
  const Batch batch = made_up_batch(recipe, size, stepper.batch_padding());
  // RF-DETR's proposals change places at any rate, which would hide what smaller steps learn.
  const double rate = recipe.optimizer.learning_rate / (recipe.model.architecture->name == "rfdetr" ? 1 : 10);
  const auto take = [&](int64_t steps) {
    stepper.seed(0);  // or noise would hide what so few steps learn
    for (int64_t i = 0; i < steps; ++i) stepper.step(batch, rate);
    return stepper.read_report();
  };
  const StepReport first = take(kWarmUpSteps);
  const Stopwatch trial;
  take(1);
  const auto steps = std::max<int64_t>(std::lround(request.seconds / trial.seconds()), 3);
  stepper.take_phase_seconds();
  const Stopwatch watch;
  const StepReport timed = take(steps);
  const double seconds = watch.seconds() / static_cast<double>(steps);
  if (first.skipped + timed.skipped > 0 || timed.loss >= first.loss) {
    throw std::runtime_error(
        fmt::format("{} did not learn its batch: the loss went from {} to {}.", config, first.loss, timed.loss));
  }
  PhaseSeconds phases = stepper.take_phase_seconds();
  for (double& phase : phases) phase *= 1e6 / static_cast<double>(steps);
  const bool graph = stepper.replayed_steps() > 0;
  const std::array<int64_t, 2> shape = image_size(recipe);
  Json row = {{"name", config},
              {"variant", graph ? "graph" : "eager"},
              {"device", request.device},
              {"shape", {{"batch", size}, {"height", shape[0]}, {"width", shape[1]}}},
              {"microseconds", seconds * 1e6},
              {"images_per_second", size / seconds},
              {"peak_bytes", peak_memory(c10::Device(request.device))}};
  if (request.device == "cpu") row["phase_microseconds"] = to_json(phases);
  if (request.profile && graph) row["kernels"] = kernels_of([&] { take(1); });
  if (request.profile && request.device == "cpu") {
    const double gflop = count_flops([&] { take(1); }) / 1e9;
    row["gflop"] = gflop;
    row["share_of_peak"] = gflop / seconds / peak_gflops(request.device);
  }
  return row;
}

}  // namespace

Json run_step_bench(const StepRequest& request) {
  Json rows = Json::array();
  for (const std::string& config : request.configs) {
    const Recipe recipe = load_recipe(config, request.assignments);
    for (const int size : request.batches.empty() ? std::vector{recipe.train.batch_size} : request.batches) {
      for (const bool graphs :
           request.device == "cpu" ? std::vector{recipe.train.cuda_graphs} : std::vector{false, true}) {
        Recipe variant = recipe;
        variant.train.cuda_graphs = graphs;
        rows.push_back(time_steps(request, config, variant, size));
        if (graphs == recipe.train.cuda_graphs) rows.back()["default"] = true;
      }
    }
  }
  return {{"rows", rows}};
}

std::string step_table(const Json& result) {
  std::string text = fmt::format("{:<16}{:>6}  {:<8}{:>10}{:>12}{:>10}  {}\n", "recipe", "batch", "variant",
                                 "ms a step", "images/s", "peak MB", "ms by phase");
  for (const Json& row : result["rows"]) {
    text += fmt::format("{:<16}{:>6}  {:<8}{:>10.2f}{:>12.1f}{:>10.0f} ", row["name"].get<std::string>(),
                        row["shape"]["batch"].get<int>(), row["variant"].get<std::string>(),
                        row["microseconds"].get<double>() / 1e3, row["images_per_second"].get<double>(),
                        row["peak_bytes"].get<double>() / 1e6);
    const Json phases = row.value("phase_microseconds", Json::object());
    for (const auto& [name, time] : phases.items()) text += fmt::format(" {} {:.1f}", name, time.get<double>() / 1e3);
    if (row.contains("gflop")) {
      text += fmt::format("; {:.1f} GFLOP, at {:.0f}% of this machine's peak", row["gflop"].get<double>(),
                          100 * row["share_of_peak"].get<double>());
    }
    text += '\n';
    const Json kernels = row.value("kernels", Json::array());
    for (size_t i = 0; i < std::min(kernels.size(), kKernelsShown); ++i) {
      text += fmt::format("{:>12.0f} us {:>4} x {:.200}\n", kernels[i]["microseconds"].get<double>(),
                          kernels[i]["launches"].get<int>(), kernels[i]["name"].get<std::string>());
    }
  }
  return text;
}

}  // namespace detr::bench
