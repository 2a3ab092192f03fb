#include <nlohmann/json.hpp>

#include "base/own_process.h"
#include "detr/process.h"
#include "detr/runtime/devices.h"
#include "tools/bench/step_bench.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct BenchStepFlags : CommonOptions {
  bench::StepRequest request{.configs = {"table", "tatr-structure"}};
};

void run(BenchStepFlags& options) {
  options.request.device = choose_device(options.device);
  keep_large_buffers();
  Json result = bench::run_step_bench(options.request);
  result["threads"] = thread_count();
  options.print(result, bench::step_table(result));
}

}  // namespace

void add_bench_step(CLI::App& parent) {
  const auto options = std::make_shared<BenchStepFlags>();
  bench::StepRequest& request = options->request;
  CLI::App& command = add_command(parent, "step", "Time whole training steps", *options, [options] { run(*options); });
  command.add_option("--config", request.configs, "May be repeated (default: table and tatr-structure)")
      ->type_name("NAME|FILE");
  command.add_option("--batch", request.batches, "May be repeated (default: the recipe's)")->check(between(1, 4096));
  command.add_option("--set", request.assignments, "Change a setting; may be repeated")->type_name("KEY=VALUE");
  command.add_option("--seconds", request.seconds, "Time spent on each figure (default: 3)")->check(between(0, 3600));
  command.add_flag("--profile", request.profile,
                   "Also count a CPU step's floating-point work, or list a GPU step's kernels");
  add_device_option(command, *options);
}

}  // namespace detr::cli
