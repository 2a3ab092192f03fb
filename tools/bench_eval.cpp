// Times `eval --truth --detections`, from the two files to the twelve figures, on data of the size of COCO's val2017.
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/random.h"
#include "base/stopwatch.h"
#include "base/temporary_folder.h"
#include "data/annotations/coco.h"
#include "data/data.h"
#include "detr/eval/evaluate.h"
#include "detr/process.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

constexpr int kClasses = 80, kDetectionsAnImage = 100, kTurns = 7;
constexpr int kWidth = 640, kHeight = 480;

struct BenchEvalFlags : CommonOptions {
  int images = 5000;
  bool masks = false;
  fs::path save;
};

double rounded(double value, double scale = 100) { return std::round(value * scale) / scale; }

// As in COCO, the first class has a quarter of the objects.
int random_class(Random& random) { return static_cast<int>(kClasses * std::pow(random.uniform(0, 1), 3.2)); }

Box random_box(Random& random) {
  const double side = 8 * std::pow(40, random.uniform(0, 1));
  const double width = side * random.uniform(0.6, 1.4);
  const double height = side * random.uniform(0.6, 1.4);
  return {rounded(random.uniform(0, kWidth - width)), rounded(random.uniform(0, kHeight - height)), rounded(width),
          rounded(height)};
}

Dataset random_truth(int images, Random& random) {
  Dataset truth;
  for (int i = 1; i <= kClasses; ++i) truth.categories.push_back({i, fmt::format("class {}", i)});
  for (int i = 1; i <= images; ++i) {
    Sample& sample = truth.samples.emplace_back(Sample{i, fmt::format("{:012}.jpg", i), "", kWidth, kHeight});
    sample.objects.resize(random.integer(1, 14));
    for (Object& object : sample.objects) {
      const Box box = random_box(random);
      object = {box, rounded(0.6 * box.w * box.h), random_class(random), random.chance(0.01)};
    }
  }
  return truth;
}

// A third lie near an object, and score by how near.
std::vector<Detection> random_detections(const Dataset& truth, Random& random) {
  std::vector<Detection> detections;
  for (int i = 0; i < kDetectionsAnImage * std::ssize(truth.samples); ++i) {
    Detection found{random_box(random), random.uniform(0, 0.4), random_class(random), i / kDetectionsAnImage};
    if (random.chance(0.33)) {
      const Object& object = random.pick(truth.samples[found.image].objects);
      const double error = random.uniform(0, 0.5);
      const auto shake = [&](double value, double side) {
        return rounded(value + (side * random.uniform(-error, error)));
      };
      const Box& box = object.box;
      found = {{shake(box.x, box.w), shake(box.y, box.h), shake(box.w, box.w), shake(box.h, box.h)},
               (1 - (2 * error)) * random.uniform(0.5, 1),
               object.category,
               found.image};
    }
    found.score = rounded(found.score, 1e5);
    detections.push_back(found);
  }
  return detections;
}

// A lumpy ellipse within the box.
Mask random_mask(const Box& box, Random& random) {
  constexpr int kCorners = 24;  // as COCO's polygons have on average
  Polygon outline;
  for (int i = 0; i < kCorners; ++i) {
    const double angle = 2 * std::numbers::pi * i / kCorners;
    const double reach = random.uniform(0.45, 0.5);
    outline.push_back({rounded(box.x + (box.w * (0.5 + (reach * std::cos(angle))))),
                       rounded(box.y + (box.h * (0.5 + (reach * std::sin(angle)))))});
  }
  return {kWidth, kHeight, {outline}};
}

// Crowds and detections have runs, and other objects polygons.
void add_masks(Dataset& truth, std::vector<Detection>& detections, Random& random) {
  const auto fields_of = [&](const Box& box, bool as_runs) -> Fields {
    const Mask mask = random_mask(box, random);
    return {{kMaskField, as_runs ? mask_of_runs(kWidth, kHeight, runs_of(mask)) : mask}};
  };
  for (Sample& sample : truth.samples) {
    for (Object& object : sample.objects) object.fields = fields_of(object.box, object.crowd);
  }
  for (Detection& found : detections) found.fields = fields_of(found.box, true);
}

void run(const BenchEvalFlags& options) {
  const TemporaryFolder scratch;
  const fs::path folder = options.save.empty() ? scratch / "files" : options.save;
  Random random{0};
  Dataset made = random_truth(options.images, random);
  std::vector<Detection> detections = random_detections(made, random);
  if (options.masks) add_masks(made, detections, random);
  write_coco(folder / "truth.json", made);
  write_coco_detections(folder / "detections.json", detections, made);

  const Json expected = to_json(score(made, detections));
  std::vector<std::pair<double, double>> seconds;  // in all, and for reading
  Scores scores{};
  for (int turn = 0; turn < kTurns; ++turn) {
    const Stopwatch watch;
    BoxRepair as_written(BadBoxes::kKeep);
    if (options.masks) as_written.want_masks();
    const Dataset truth = read_coco(folder / "truth.json", as_written);
    const std::vector<Detection> read = read_coco_detections(folder / "detections.json", truth, thread_count());
    const double reading = watch.seconds();
    scores = score(truth, read);
    seconds.emplace_back(watch.seconds(), reading);
    if (to_json(scores) != expected) throw std::runtime_error("the files score unlike their content.");
  }
  std::ranges::sort(seconds);
  const auto [median, reading] = seconds[kTurns / 2];
  const Json row = {{"name", options.masks ? "segm" : "coco"},
                    {"variant", "ours"},
                    {"device", "cpu"},
                    {"shape", {{"images", options.images}, {"detections", detections.size()}}},
                    {"microseconds", 1e6 * median},
                    {"reading_microseconds", 1e6 * reading},
                    {"default", true},
                    {"coco", expected[options.masks ? "segm" : "coco"]}};
  options.print(
      {{"threads", thread_count()}, {"rows", Json::array({row})}},
      fmt::format("{:.0f} ms for {} images and {} detections, {:.0f} ms of it for reading. AP {:.4f}.\n", 1e3 * median,
                  options.images, detections.size(), 1e3 * reading, scores.segm.value_or(scores.metrics).ap()));
}

}  // namespace

void add_bench_eval(CLI::App& parent) {
  const auto options = std::make_shared<BenchEvalFlags>();
  CLI::App& command =
      add_command(parent, "eval", "Time COCO evaluation, parsing included", *options, [options] { run(*options); });
  command.add_option("--images", options->images, "With 100 detections each (default: 5000)")->check(between(1, 3e5));
  command.add_flag("--masks", options->masks, "Score masks as well as boxes");
  command.add_option("--save", options->save, "Keep truth.json and detections.json in this folder")->type_name("DIR");
}

}  // namespace detr::cli
