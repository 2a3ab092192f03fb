// Times all that `eval --grits` does for a table once it has the boxes, on one thread.
#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "data/annotations/load.h"
#include "detr/eval/table_scores.h"
#include "detr/process.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

constexpr int kGritsTurns = 5;

struct BenchGritsFlags : CommonOptions {
  fs::path data;
};

// A tenth of the boxes are lost and the rest move, since equal tables take a short cut.
std::vector<Detection> true_boxes(const Dataset& truth, bool shaken) {
  Random random{0};
  const auto shake = [&](double value) { return shaken ? value + random.uniform(-2, 2) : value; };
  std::vector<Detection> detections;
  for (int i = 0; i < std::ssize(truth.samples); ++i) {
    for (const auto& [box, area, category, crowd, fields] : truth.samples[i].objects) {
      if (shaken && random.chance(0.1)) continue;
      detections.push_back({{shake(box.x), shake(box.y), shake(box.w), shake(box.h)}, 1, category, i});
    }
  }
  return detections;
}

void run(const BenchGritsFlags& options) {
  Dataset truth = load_dataset(options.data, {policy_of(options.strict), thread_count(), {Split::kVal}});
  if (has_split(truth, Split::kVal)) truth = select(std::move(truth), Split::kVal);
  require_images(truth, options.data);
  require_tables_with_words(truth);
  if (score_tables(truth, true_boxes(truth, false), 0.5, 1).at(0).exact != 1) {
    throw std::runtime_error("the true boxes do not give the true tables.");
  }
  const std::vector<Detection> detections = true_boxes(truth, true);
  std::vector<double> microseconds;
  GritsGroup all;
  for (int turn = 0; turn < kGritsTurns; ++turn) {
    const Stopwatch watch;
    all = score_tables(truth, detections, 0.5, 1).at(0);
    microseconds.push_back(1e6 * watch.seconds() / static_cast<double>(all.tables));
  }
  std::ranges::sort(microseconds);
  const double median = microseconds[kGritsTurns / 2];
  const Json row = {{"name", "grits"},        {"variant", "ours"},
                    {"device", "cpu"},        {"shape", {{"tables", all.tables}}},
                    {"microseconds", median}, {"default", true}};
  options.print({{"rows", Json::array({row})}},
                fmt::format("{:.2f} ms a table for its words, both sets of cells and three scores, on one thread.\n"
                            "{} tables, of which {:.0f}% were exact.\n",
                            median / 1e3, all.tables, 100 * all.exact));
}

}  // namespace

void add_bench_grits(CLI::App& parent) {
  const auto options = std::make_shared<BenchGritsFlags>();
  CLI::App& command =
      add_command(parent, "grits", "Time the building and scoring of cells", *options, [options] { run(*options); });
  command.add_option("--data", options->data, "Labelled tables with their words")->required()->type_name("PATH");
}

}  // namespace detr::cli
