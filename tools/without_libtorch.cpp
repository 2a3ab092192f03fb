// The commands that need libtorch, in a program that has none.
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

void add_name_only(CLI::App& parent, const std::string& name, const std::string& about) {
  parent.add_subcommand(name, about)->preparse_callback([name](size_t) { throw NeedsLibtorch("`detr " + name + "`"); });
}

}  // namespace

void add_train(CLI::App& parent) { add_name_only(parent, "train", kAboutTrain); }
void add_export(CLI::App& parent) { add_name_only(parent, "export", kAboutExport); }
void add_bench(CLI::App& parent) { add_name_only(parent, "bench", kAboutBench); }

}  // namespace detr::cli
