#include <nlohmann/json.hpp>

#include "detr/process.h"
#include "detr/runtime/devices.h"
#include "tools/bench/matcher_bench.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct BenchMatcherFlags : CommonOptions {
  bench::MatcherRequest request{
      .workloads = {"tables", "coco", "rtdetr", "rfdetr", "masks", "dense", "many", "trained"},
      .variants = {"flat", "padded", "dlib", "fused"}};
  fs::path plot;
};

void run(BenchMatcherFlags& options) {
  options.request.device = choose_device(options.device);
  if (!options.plot.empty()) make_folder(options.plot);
  const Json rows = bench::run_matcher_bench(options.request);
  options.print({{"threads", thread_count()}, {"rows", rows}}, bench::matcher_table(rows));
  if (!options.plot.empty()) bench::plot_matcher_rows(rows, options.plot);
}

}  // namespace

void add_bench_matcher(CLI::App& parent) {
  const auto options = std::make_shared<BenchMatcherFlags>();
  bench::MatcherRequest& request = options->request;
  CLI::App& command = add_command(parent, "matcher", "Check and time the matcher beside DETR's and PR 606's methods",
                                  *options, [options] { run(*options); });
  CLI::Option* problem =
      command.add_option("--problem", request.problem, "Time one batch from a safetensors file")->type_name("FILE");
  command.add_option("--workload", request.workloads, "May be repeated (default: all)")
      ->check(CLI::IsMember(std::vector(request.workloads)))
      ->excludes(problem);
  command.add_option("--variant", request.variants, "May be repeated (default: all)")
      ->check(CLI::IsMember(std::vector(request.variants)));
  command.add_option("--batch", request.batches, "May be repeated (default: each workload's own sizes)")
      ->check(between(1, 4096))
      ->excludes(problem);
  command.add_option("--model", request.model, "The trained workload's model (default: train one briefly)")
      ->type_name("MODEL")
      ->excludes(problem);
  command.add_option("--data", request.data, "The trained workload's images (default: rendered tables)")
      ->type_name("PATH")
      ->excludes(problem);
  add_bench_options(command, request.seconds, options->plot);
  command.add_option("--save-problems", request.save_problems, "Write each batch here, in the form of --problem")
      ->type_name("DIR");
  add_device_option(command, *options);
}

}  // namespace detr::cli
