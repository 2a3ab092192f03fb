#include <nlohmann/json.hpp>

#include "data/base/messages.h"
#include "detr/hub/hub.h"
#include "detr/weights/export.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct Options : CommonOptions {
  std::string model, to;
  fs::path out;
  bool overwrite = false;
};

void run(const Options& options) {
  const bool folder = options.to == "hf";
  if (folder ? is_file(options.out) : is_folder(options.out)) {
    throw InputError("--out {}: --to {} writes a {}.\nChoose another path.", options.out.string(), options.to,
                     folder ? "folder, and this is a file" : "file, and this is a folder");
  }
  const bool taken =
      folder ? is_file(options.out / kCardFile) || is_file(options.out / kWeightsFile) : is_file(options.out);
  if (taken && !options.overwrite) {
    throw InputError("{} is there already.\nChoose another --out, or add --overwrite to replace it.",
                     options.out.string());
  }
  (folder ? export_to_hub_folder : export_to_pth)(Model::load(locate_model(options.model), "cpu"), options.out);
  options.print({{"out", options.out.string()}, {"format", options.to}},
                fmt::format("Wrote {}\n", options.out.string()));
}

}  // namespace

void add_export(CLI::App& parent) {
  const auto options = std::make_shared<Options>();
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
