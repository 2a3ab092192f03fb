#include "detr/train/metrics_log.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "detr/train/tensorboard.h"

namespace detr {
namespace {

constexpr int kMetricsVersion = 1;
constexpr std::string_view kEventsPrefix = "events.out.tfevents.";
constexpr std::string_view kEventsSuffix = ".detr";

void add_numbers(const Json& object, const std::string& prefix, Scalars& scalars) {
  for (const auto& [key, value] : object.items()) {
    if (value.is_number()) scalars.emplace_back(prefix + key, value.get<float>());
  }
}

}  // namespace

void MetricsLog::start(size_t bytes) {
  const std::string old = bytes > 0 && is_file(file_) ? read_start(file_, bytes) : "";
  std::string kept;
  std::vector<Json> lines;
  for (const std::string_view text : lines_of(old)) {
    Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.is_object() || !line["step"].is_number() || !line["seconds"].is_number()) continue;
    (kept += text) += '\n';
    lines.push_back(std::move(line));
  }
  write_file(file_, kept);
  bytes_ = kept.size();

  const double now = std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  began_ = now - (lines.empty() ? 0 : lines.back()["seconds"].get<double>());
  std::string events = first_event(began_);
  for (const Json& line : lines) events += event_of(line);
  make_folder(events_folder_);
  for (const fs::path& file : list_folder(events_folder_)) {
    const std::string name = file.filename().string();
    std::error_code ignored;
    if (name.starts_with(kEventsPrefix) && name.ends_with(kEventsSuffix)) fs::remove(file, ignored);
  }
  events_ = events_folder_ / fmt::format("{}{:.3f}{}", kEventsPrefix, now, kEventsSuffix);
  write_file(events_, events);
}

void MetricsLog::log_steps(const Position& position, int64_t images, double learning_rate, const StepReport& report) {
  Json values = {{"images_seen", images}, {"loss", report.loss}};
  for (const auto& [name, loss] : report.losses) values[name + std::string(kLossSuffix)] = loss;
  values.update(
      {{"gradient_norm", report.gradient_norm}, {"learning_rate", learning_rate}, {"skipped_steps", report.skipped}});
  log(position, values);
}

void MetricsLog::log_validation(const Position& position, const Scores& scores) {
  log(position, {{"val", to_json(scores)}});
}

void MetricsLog::log(const Position& position, const Json& values) {
  Json line = {{"format_version", kMetricsVersion}, {"step", position.steps}, {"seconds", position.command_seconds}};
  line.update(values);
  const std::string text = json_text(line);
  append_line(file_, text);
  bytes_ += text.size() + 1;
  append_bytes(events_, event_of(line));
}

std::string MetricsLog::event_of(const Json& line) const {
  Scalars scalars;
  if (line.contains("val")) {
    for (const auto& [key, prefix] :
         {std::pair("coco", "val/"), {"per_class", "val_class/"}, {"grits", "val_grits/"}, {"segm", "val_segm/"}}) {
      if (line["val"].contains(key)) add_numbers(line["val"][key], prefix, scalars);
    }
    // -1 stands for a figure with no object to measure it on.
    std::erase_if(scalars, [](const auto& scalar) { return scalar.second < 0; });
  } else {
    Json values = line;
    for (const char* key : {"format_version", "step", "seconds"}) values.erase(key);
    add_numbers(values, "train/", scalars);
  }
  return scalars_event(began_ + line["seconds"].get<double>(), line["step"], scalars);
}

}  // namespace detr
