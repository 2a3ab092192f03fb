#include "detr/report/run_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/text.h"
#include "detr/report/page.h"
#include "detr/report/plot.h"
#include "detr/train/metrics_log.h"

namespace detr {
namespace {

// A run of a million steps would otherwise make a page of megabytes.
constexpr size_t kMostPoints = 400;

using Line = std::map<double, double>;

// Means of runs of points.
Line thinned(const Line& line) {
  const size_t run = (line.size() + kMostPoints - 1) / kMostPoints;
  Line means;
  for (auto point = line.begin(); point != line.end();) {
    double x = 0;
    double sum = 0;
    size_t count = 0;
    for (; count < run && point != line.end(); ++count, ++point) {
      x = point->first;
      sum += point->second;
    }
    means[x] = sum / static_cast<double>(count);
  }
  return means;
}

std::string curves(std::string_view metrics) {
  Plot losses{.title = "Training loss", .x_label = "step", .y_label = "loss", .linear_x = true};
  Plot scores{.title = "Validation", .x_label = "step", .y_label = "AP", .linear_x = true, .shares = true};
  for (const std::string_view text : lines_of(metrics)) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.contains("step")) continue;
    const auto add_point = [&](Plot& plot, const std::string& name, const Json& number) {
      if (number.is_number() && (number > 0 || (number == 0 && plot.shares))) {
        plot.lines[name][line["step"].get<double>()] = number;
      }
    };
    const auto add = [&](Plot& plot, const char* name, const char* path) {
      if (const Json::json_pointer pointer(path); line.contains(pointer)) add_point(plot, name, line[pointer]);
    };
    add(losses, "weighted total", "/loss");
    for (const auto& [key, value] : line.items()) {
      if (key.ends_with(kLossSuffix)) add_point(losses, key.substr(0, key.size() - kLossSuffix.size()), value);
    }
    add(scores, "AP", "/val/coco/AP");
    add(scores, "AP50", "/val/coco/AP50");
    add(scores, "AP75", "/val/coco/AP75");
    add(scores, "GriTS-Con", "/val/grits/con");
    add(scores, "exact tables", "/val/grits/exact");
    for (const Json& set : line.value(Json::json_pointer("/val/per_set"), Json::array())) {
      add_point(scores, "AP of " + fs::path(set.value("name", "")).filename().string(), set.value("AP", Json()));
    }
  }
  std::string html;
  for (Plot* plot : {&losses, &scores}) {
    for (auto& [name, line] : plot->lines) line = thinned(line);
    if (!plot->lines.empty()) html += to_svg(*plot);
  }
  return html.empty() ? "" : "<h2>Loss and AP</h2>\n<div class=\"pair\">" + html + "</div>\n";
}

std::string phase_table(const PhaseSeconds& phases) {
  const double total = std::accumulate(phases.begin(), phases.end(), 0.0);
  std::string html = "<h2>Time by phase</h2>\n<table><tr><th>phase</th><th>seconds</th><th>share</th><th></th></tr>\n";
  for (size_t i = 0; i < kPhases; ++i) {
    if (phases[i] == 0) continue;
    html += fmt::format(
        "<tr><td>{}</td><td>{:.1f}</td><td>{:.1f}%</td><td><div class=\"bar\" style=\"width: "
        "{:.0f}px\"></div></td></tr>\n",
        kPhaseNames[i], phases[i], 100 * phases[i] / total, 400 * phases[i] / total);
  }
  return html + "</table>\n";
}

std::string run_report(const std::string& name, const RunState& state, std::string_view metrics) {
  const std::string best =
      !state.best.exists() ? "It has not been validated yet."
                           : fmt::format("The best model, of step {}, has <b>AP {:.3f}</b> on {} validation images.",
                                         state.best.step, state.best.scores.metrics.ap(), state.best.scores.images);
  const std::string body = fmt::format(
      "<p>{} steps ({:.0f}% of the run) on {} images, in {:.1f} minutes. {}</p>\n{}{}{}"
      "<details><summary>Settings</summary><pre>{}</pre></details>\n",
      state.position.steps, 100 * std::min(fraction_done(state.budget, state.position), 1.0), state.images_seen,
      state.position.command_seconds / 60, best, curves(metrics), phase_table(state.phases), state.best.html,
      html_escaped(state.identity.recipe));
  return web_page(name, body);
}

}  // namespace

void write_run_report(const fs::path& run, const RunState& state) {
  const std::string name = (fs::absolute(run) / "").lexically_normal().parent_path().filename().string();
  write_file(run / kReportFile, run_report(name, state, read_bytes(run / kMetricsFile)));
}

}  // namespace detr
