#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct ExportFlags : CommonOptions {
  std::string model, to;
  fs::path out;
  bool overwrite = false;
};

void run(const ExportFlags& options) {
  Detector(options.model, "cpu")
      .export_to(options.to == "hf" ? ExportFormat::kHuggingFace : ExportFormat::kPth, options.out, options.overwrite);
  options.print({{"out", options.out.string()}, {"format", options.to}},
                fmt::format("Wrote {}\n", options.out.string()));
}

}  // namespace

void add_export(CLI::App& parent) {
  const auto options = std::make_shared<ExportFlags>();
  CLI::App& command = add_command(parent, "export", "Write a DETR or Table Transformer for the Python code", *options,
                                  [options] { run(*options); });
  add_model_option(command, "--model", options->model)->required();
  command.add_option("--to", options->to, "hf: a folder for transformers; pth: a state_dict for the original code")
      ->required()
      ->check(CLI::IsMember({"hf", "pth"}));
  command.add_option("--out", options->out, "The folder or file to write")->required()->type_name("PATH");
  command.add_flag("--overwrite", options->overwrite, "Replace a model that is in --out already");
}

}  // namespace detr::cli
