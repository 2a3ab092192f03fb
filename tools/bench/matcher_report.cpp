// The matcher benchmark's rows as a table and as plots.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "detr/report/plot.h"
#include "tools/bench/matcher_bench.h"

namespace detr::bench {
namespace {

int64_t size_of(const Json& row, const char* key) { return row["shape"][key].get<int64_t>(); }

// What facebookresearch/detr PR 606 reports that its padded method saves.
std::string published_saving(const Json& row) {
  if (row["device"] != "cpu") return "1 to 2%";
  const std::map<int64_t, std::string> on_a_cpu = {{2, "9%"}, {8, "47%"}, {64, "95%"}};
  const auto entry = on_a_cpu.find(size_of(row, "batch"));
  return entry == on_a_cpu.end() ? "-" : entry->second;
}

std::string savings_table(const Json& rows) {
  std::string lines;
  for (const Json& flat : rows) {
    if (flat["name"] != "tables" || flat["variant"] != "flat") continue;
    const auto saving = [&](const char* variant) -> std::string {
      for (const Json& row : rows) {
        if (row["name"] != "tables" || row["shape"] != flat["shape"] || row["variant"] != variant) continue;
        return fmt::format("{:.2f}%",
                           100 * (1 - (row["microseconds"].get<double>() / flat["microseconds"].get<double>())));
      }
      return "-";
    };
    lines += fmt::format("{:>6}{:>10}{:>10}{:>10}\n", size_of(flat, "batch"), published_saving(flat), saving("padded"),
                         saving("fused"));
  }
  return lines.empty() ? "" : "\nTime saved against flat, on tables\n batch    PR 606    padded     fused\n" + lines;
}

}  // namespace

std::string matcher_table(const Json& rows) {
  std::string text =
      "workload  layers  batch  queries  targets  variant    whole us     cost us   solver us     peak KB\n";
  for (const Json& row : rows) {
    text += fmt::format("{:<10}{:>6}{:>7}{:>9}{:>9}  {:<7}{:>12.1f}{:>12.1f}{:>12.1f}{:>12.1f}\n",
                        row["name"].get<std::string>(), size_of(row, "layers"), size_of(row, "batch"),
                        size_of(row, "queries"), size_of(row, "targets"), row["variant"].get<std::string>(),
                        row["microseconds"].get<double>(), row["cost_microseconds"].get<double>(),
                        row["solver_microseconds"].get<double>(), row["peak_bytes"].get<double>() / 1000);
  }
  return text + savings_table(rows);
}

void plot_matcher_rows(const Json& rows, const fs::path& folder) {
  std::map<std::string, Plot> plots;
  for (const Json& row : rows) {
    std::string name = row["name"];
    if (name == "coco") name += fmt::format("-{}", size_of(row, "queries"));
    const auto add = [&](const std::string& suffix, const char* key, const char* unit) {
      Plot& plot = plots[name + suffix];
      plot.title = fmt::format("The matcher on {}, {}", name, row["device"].get<std::string>());
      plot.x_label = "batch";
      plot.y_label = unit;
      plot.lines[row["variant"]][static_cast<double>(size_of(row, "batch"))] = std::max(row[key].get<double>(), 1.0);
    };
    add("", "microseconds", "microseconds");
    add("-memory", "peak_bytes", "peak bytes");
  }
  for (const auto& [name, plot] : plots) write_file(folder / fmt::format("matcher-{}.svg", name), to_svg(plot));
}

}  // namespace detr::bench
