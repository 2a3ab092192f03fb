#include "detr/train/run_state.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/messages.h"

namespace detr {
namespace {

constexpr int kCheckpointVersion = 2;
constexpr int kBestVersion = 1;

// Calls field(key, member) for all that is stored as it stands.
template <typename State, typename Field>
void for_each_field(State& state, const Field& field) {
  field("recipe", state.identity.recipe);
  field("seed", state.identity.seed);
  field("classes", state.identity.classes);
  field("validation_images", state.identity.validation_images);
  field("labels", state.identity.labels);
  field("processes", state.identity.processes);
  field("threads", state.identity.threads);
  field("budget_steps", state.budget.steps);
  field("budget_seconds", state.budget.seconds);
  field("step", state.position.steps);
  field("training_seconds", state.position.training_seconds);
  field("command_seconds", state.position.command_seconds);
  field("closing_seconds", state.position.closing_seconds);
  field("images_seen", state.images_seen);
  field("skipped_steps", state.skipped_steps);
  field("metrics_bytes", state.metrics_bytes);
  field("validated_step", state.validated_step);
  field("validated_images", state.validated_images);
  field("validations_since_best", state.validations_since_best);
  field("validation_seconds", state.validation_seconds);
}

template <typename Best, typename Field>
void for_each_field_of_best(Best& best, const Field& field) {
  field("best_step", best.step);
  field("best_coco", best.scores.metrics.figures);
  field("best_class_ap", best.scores.metrics.class_ap);
  field("best_class_precision", best.scores.metrics.class_precision);
  field("best_images", best.scores.images);
  field("best_html", best.html);
}

void write_best(const BestModel& best, Json& json) {
  for_each_field_of_best(best, [&](const char* key, const auto& value) { json[key] = value; });
  if (best.threshold > 0) json["best_threshold"] = best.threshold;
  if (best.scores.segm)
    json["best_segm"] = {{"figures", best.scores.segm->figures}, {"class_ap", best.scores.segm->class_ap}};
  json["best_grits"] = Json::array();
  for (const auto& [name, tables, top, con, loc, exact] : best.scores.grits) {
    json["best_grits"].push_back({name, tables, top, con, loc, exact});
  }
  for (const auto& [name, weight, images, ap, grits] : best.scores.sets) {
    json["best_sets"].push_back({name, weight, images, ap, grits.tables, grits.top, grits.con, grits.loc, grits.exact});
  }
}

BestModel read_best(const Json& json) {
  BestModel best;
  for_each_field_of_best(best, [&](const char* key, auto& value) { json.at(key).get_to(value); });
  best.threshold = json.value("best_threshold", 0.0);
  if (json.contains("best_segm")) {
    CocoMetrics& segm = best.scores.segm.emplace();
    json["best_segm"].at("figures").get_to(segm.figures);
    json["best_segm"].at("class_ap").get_to(segm.class_ap);
  }
  for (const Json& group : json.at("best_grits")) {
    best.scores.grits.push_back({group.at(0), group.at(1), group.at(2), group.at(3), group.at(4), group.at(5)});
  }
  for (const Json& set : json.value("best_sets", Json::array())) {
    best.scores.sets.push_back(
        {set.at(0), set.at(1), set.at(2), set.at(3), {"all", set.at(4), set.at(5), set.at(6), set.at(7), set.at(8)}});
  }
  return best;
}

void require_known_version(const Json& json, int newest, std::string_view what, const std::string& file) {
  if (json.at("format_version") <= newest) return;
  throw InputError("{}: the {} has format {}, and this program knows up to {}.\nUse a newer release.", file, what,
                   json_text(json["format_version"]), newest);
}

// These leave the weights as they would have been.
bool is_harmless(const std::string& key) {
  constexpr std::array<std::string_view, 5> kKeys = {"train.log_every", "train.checkpoint_minutes",
                                                     "train.rank_timeout", "train.patience", "train.cuda_graphs"};
  return std::ranges::find(kKeys, key) != kKeys.end();
}

void compare_recipes(const RunIdentity& before, const RunIdentity& now, std::vector<std::string>& refused) {
  const Json old_values = Json::parse(before.recipe).flatten();
  const Json new_values = Json::parse(now.recipe).flatten();
  Json either = new_values;
  either.update(old_values);
  for (const auto& item : either.items()) {
    const std::string& pointer = item.key();
    const Json value = old_values.value(pointer, Json());
    std::string key = pointer.substr(1);
    std::ranges::replace(key, '/', '.');
    const Json found = new_values.value(pointer, Json());
    if (found == value || is_harmless(key)) continue;
    const std::string change = fmt::format("{} was {} and is {}", key, json_text(value), json_text(found));
    if (key == "optimizer.learning_rate") {
      warn("{}.", change);  // the remedy for a run that diverged
    } else {
      refused.push_back(change);
    }
  }
}

}  // namespace

Json to_json(const PhaseSeconds& phases) {
  Json json = Json::object();
  for (size_t i = 0; i < kPhases; ++i) {
    if (phases[i] > 0) json[kPhaseNames[i]] = phases[i];
  }
  return json;
}

std::string encode_state(const RunState& state) {
  Json json = {{"format_version", kCheckpointVersion}, {"loss", state.loss}};
  for_each_field(state, [&](const char* key, const auto& value) { json[key] = value; });
  json["phases"] = to_json(state.phases);
  json["validation_sample"] = state.validation_sample;
  write_best(state.best, json);
  return json_text(json);
}

RunState decode_state(std::string_view text, const std::string& file) try {
  const Json json = parse_json_object(text, file);
  require_known_version(json, kCheckpointVersion, "checkpoint", file);
  RunState state;
  for_each_field(state, [&](const char* key, auto& value) { json.at(key).get_to(value); });
  if (json.at("loss").is_number()) state.loss = json["loss"];
  for (size_t i = 0; i < kPhases; ++i) state.phases[i] = json.at("phases").value(kPhaseNames[i], 0.0);
  state.validation_sample = json.value("validation_sample", int64_t{0});
  state.best = read_best(json);
  return state;
} catch (const Json::exception& error) {
  throw InputError("{}: this is not a checkpoint of `detr train`: {}", file, error.what());
}

std::string encode_best(const BestModel& best) {
  Json json = {{"format_version", kBestVersion}};
  write_best(best, json);
  return json_text(json) + '\n';
}

BestModel decode_best(std::string_view text, const std::string& file) try {
  const Json json = parse_json_object(text, file);
  require_known_version(json, kBestVersion, "record of the best model", file);
  return read_best(json);
} catch (const Json::exception& error) {
  throw InputError("{}: this is not the record of a best model: {}\nDelete it to resume without it.", file,
                   error.what());
}

void check_resumable(const RunIdentity& before, const RunIdentity& now, const fs::path& folder) {
  std::vector<std::string> refused;
  compare_recipes(before, now, refused);
  if (before.seed != now.seed) refused.push_back(fmt::format("--seed was {} and is {}", before.seed, now.seed));
  if (before.classes != now.classes) refused.emplace_back("the data has other classes");
  if (before.validation_images != now.validation_images) refused.emplace_back("the data has other validation images");
  if (!refused.empty()) {
    refused.resize(std::min<size_t>(refused.size(), 5));
    throw InputError(
        "{} cannot be resumed with other settings: {}.\nRepeat the first command, or give --config {}. For a "
        "new run from its weights, use --init.",
        folder.string(), fmt::join(refused, "; "), (folder / kRecipeFile).string());
  }
  if (before.labels != now.labels) warn("the images or labels have changed since the checkpoint.");
  if (before.processes != now.processes || before.threads != now.threads) {
    warn("the run had {} processes of {} threads and now has {} of {}, so it will not end with the same bits.",
         before.processes, before.threads, now.processes, now.threads);
  }
}

}  // namespace detr
