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

const std::map<std::string, ExportFormat> kExportFormats = {{"onnx", ExportFormat::kOnnx},
                                                            {"hf", ExportFormat::kHuggingFace},
                                                            {"pth", ExportFormat::kPth},
                                                            {"builtin", ExportFormat::kBuiltin}};

void run(const ExportFlags& options) {
  Detector(options.model, "cpu").export_to(kExportFormats.at(options.to), options.out, options.overwrite);
  options.print({{"out", options.out.string()}, {"format", options.to}},
                fmt::format("Wrote {}\n", options.out.string()));
}

}  // namespace

void add_export(CLI::App& parent) {
  const auto options = std::make_shared<ExportFlags>();
  CLI::App& command = add_command(parent, "export", kAboutExport, *options, [options] { run(*options); });
  add_model_option(command, "--model", options->model)->required();
  command
      .add_option("--to", options->to,
                  "onnx: for any runtime; hf: a folder for transformers; pth: a state_dict for the original code; "
                  "builtin: to embed")
      ->required()
      ->check(CLI::IsMember(kExportFormats));
  command.add_option("--out", options->out, "The folder or file to write")->required()->type_name("PATH");
  command.add_flag("--overwrite", options->overwrite, "Replace a model that is in --out already");
}

}  // namespace detr::cli
