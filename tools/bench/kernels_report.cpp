// The kernel benchmark's rows as a table and as plots.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "detr/report/plot.h"
#include "tools/bench/kernels_bench.h"

namespace detr::bench {

std::string kernels_table(const Json& result) {
  std::string text = fmt::format(
      "Forward and backward, beside ATen's fastest way. This machine peaks at {:.0f} GFLOP/s and {:.0f} GB/s.\n",
      result["peak"]["gflops"].get<double>(), result["peak"]["gbps"].get<double>());
  for (const Json& row : result["rows"]) {
    if (row["variant"] == "aten") {
      text += fmt::format("\n{} ({}):", row["name"].get<std::string>(), row["group"].get<std::string>());
      for (const auto& [key, value] : row["shape"].items()) text += fmt::format(" {}={}", key, value.dump());
      text += '\n';
    }
    const bool arithmetic = row.contains("gflops");
    text +=
        fmt::format("  {:<16}{:>12.1f} us{:>8.2f}x{:>9.1f} {:<8}{:>5.0f}% of peak{:>10.0f} KB\n",
                    row["variant"].get<std::string>(), row["microseconds"].get<double>(), row["speedup"].get<double>(),
                    row[arithmetic ? "gflops" : "gbps"].get<double>(), arithmetic ? "GFLOP/s" : "GB/s",
                    100 * row["share_of_peak"].get<double>(), row["working_bytes"].get<double>() / 1000);
  }
  return text;
}

// A sweep's plot also has the headline shape, if that is what it varies.
void plot_kernel_rows(const Json& rows, const fs::path& folder) {
  std::map<std::pair<std::string, std::string>, Plot> plots;
  for (const Json& row : rows) {
    const std::string name = row["name"];
    const std::string key = row["group"];
    if (!row["shape"].contains(key)) continue;
    plots[{name, key}] = {fmt::format("{}, forward and backward, {}", name, row["device"].get<std::string>()), key,
                          "microseconds"};
  }
  for (auto& [which, plot] : plots) {
    const auto& [name, key] = which;
    const auto rest_of_shape = [&swept = key](const Json& row) {
      Json rest = row["shape"];
      rest.erase(swept);
      return rest;
    };
    const Json& one = *std::ranges::find_if(
        rows, [&sweep = which](const Json& row) { return row["name"] == sweep.first && row["group"] == sweep.second; });
    for (const Json& row : rows) {
      if (row["name"] != name || rest_of_shape(row) != rest_of_shape(one)) continue;
      plot.lines[row["variant"]].emplace(row["shape"][key].get<double>(), row["microseconds"].get<double>());
    }
    write_file(folder / fmt::format("{}-{}.svg", name, key), to_svg(plot));
  }
}

}  // namespace detr::bench
