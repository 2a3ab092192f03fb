#include "detr/train/run_folder.h"

#include <nlohmann/json.hpp>

#include "data/base/messages.h"

namespace detr {
namespace {

constexpr int kMetricsVersion = 1;
constexpr const char* kMetrics = "metrics.jsonl";
constexpr const char* kBest = "model";
constexpr const char* kLast = "last";

void log_line(const fs::path& run, const Position& position, const Json& values) {
  Json line = {{"format_version", kMetricsVersion}, {"step", position.steps}, {"seconds", position.command_seconds}};
  line.update(values);
  append_line(run / kMetrics, json_text(line));
}

}  // namespace

RunFolder::RunFolder(fs::path path, bool overwrite) : path_(std::move(path)) {
  if (is_file(path_)) throw InputError("--out {}: expected a folder, found a file.", path_.string());
  if (!overwrite && (is_folder(path_ / kBest) || is_file(path_ / kMetrics))) {
    throw InputError("{} holds a run already.\nChoose another --out, or add --overwrite to replace it.",
                     path_.string());
  }
}

void RunFolder::start(const Recipe& recipe) const {
  write_file(path_ / "recipe.json", recipe.json);
  // Only what a run writes: the folder may hold the user's own files too. The old best model stays until
  // there is a new one.
  std::error_code ignored;
  for (const char* name : {"last/config.json", "last/model.safetensors", kLast, kMetrics})
    fs::remove(path_ / name, ignored);
}

void RunFolder::log_steps(const Position& position, int64_t images, double learning_rate,
                          const StepReport& report) const {
  log_line(path_, position,
           {{"images_seen", images},
            {"loss", report.loss},
            {"label_loss", report.label},
            {"l1_loss", report.l1},
            {"giou_loss", report.giou},
            {"edge_loss", report.edges},
            {"gradient_norm", report.gradient_norm},
            {"learning_rate", learning_rate},
            {"skipped_steps", report.skipped}});
}

void RunFolder::log_validation(const Position& position, const Scores& scores) const {
  log_line(path_, position, {{"val", to_json(scores)}});
}

void RunFolder::save_best(const Model& model) const { model.save(path_ / kBest); }

fs::path RunFolder::save_unfinished(const Model& model) const {
  const fs::path folder = path_ / (is_folder(path_ / kBest) ? kLast : kBest);
  model.save(folder);
  return folder;
}

}  // namespace detr
