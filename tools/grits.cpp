#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "detr/tables.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct GritsFlags : CommonOptions {
  fs::path truth, predicted;
};

void run(const GritsFlags& options) {
  const Table truth = read_table(options.truth);
  const Table predicted = read_table(options.predicted);
  const Grits scores = grits(truth, predicted);
  Json json = {{"top", scores.top}, {"con", scores.con}, {"exact", scores.exact()}};
  std::string text = fmt::format("GriTS-Top {:.4f}\nGriTS-Con {:.4f}\n", scores.top, scores.con);
  if (truth.has_boxes() && predicted.has_boxes()) {
    json["loc"] = scores.loc;
    text += fmt::format("GriTS-Loc {:.4f}\n", scores.loc);
  }
  options.print(json, text);
}

}  // namespace

void add_grits(CLI::App& parent) {
  const auto options = std::make_shared<GritsFlags>();
  CLI::App& command =
      add_command(parent, "grits", "Compare two tables by GriTS", *options, [options] { run(*options); });
  command.add_option("truth", options->truth, "The true table, as HTML, CSV, JSON, XLSX or PASCAL VOC labels")
      ->required()
      ->type_name("FILE");
  command.add_option("predicted", options->predicted, "The table to score, likewise")->required()->type_name("FILE");
}

}  // namespace detr::cli
