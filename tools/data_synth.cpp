#include <nlohmann/json.hpp>

#include "data/data.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct DataSynthFlags : CommonOptions {
  SynthOptions synth;
};

void run(DataSynthFlags& options) {
  options.synth.threads = thread_count();
  const SynthCounts counts = write_synthetic_tables(options.synth);
  const std::string out = options.synth.out.string();
  options.print({{"out", out}, {"images", counts.train + counts.val}, {"train", counts.train}, {"val", counts.val}},
                fmt::format("Rendered {} training and {} validation {} into {}\n", counts.train, counts.val,
                            options.synth.pages ? "pages" : "tables", out));
}

}  // namespace

void add_data_synth(CLI::App& parent) {
  const auto options = std::make_shared<DataSynthFlags>();
  SynthOptions& synth = options->synth;
  CLI::App& command = add_command(parent, "synth", "Render labelled tables with their words, in PubTables-1M's layout",
                                  *options, [options] { run(*options); });
  command.add_option("--out", synth.out, "A new or empty folder")->required()->type_name("DIR");
  command.add_option("--count", synth.count, "How many; every tenth goes to val/")->required()->check(between(1, 1e8));
  command.add_flag("--pages", synth.pages, "Pages with tables among text, some turned, for training a detector");
  command
      .add_option(
          "--kinds", synth.kinds,
          "all, or some of article, accounts, statistics, office, prose, invoice, timetable, spreadsheet, plain "
          "and wide (default: the first two)")
      ->delimiter(',')
      ->type_name("KIND,...");
  command.add_option("--seed", synth.seed, "The same seed and fonts give the same tables (default: 0)");
  command
      .add_option("--fonts", synth.fonts, "A folder of TrueType or OpenType fonts to use instead of the default ones")
      ->type_name("DIR");
}

}  // namespace detr::cli
