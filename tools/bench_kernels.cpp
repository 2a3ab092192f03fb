#include <nlohmann/json.hpp>

#include "detr/process.h"
#include "detr/runtime/devices.h"
#include "tools/bench/kernels_bench.h"
#include "tools/commands.h"
#include "tools/common.h"

namespace detr::cli {
namespace {

struct BenchKernelsFlags : CommonOptions {
  bench::KernelsRequest request{.kernels = {"linear_max", "fused_mlp", "sparse_linear", "max_pool_backward",
                                            "deformable_attention", "conv_relu", "convolution", "attention", "residual",
                                            "norm_relu", "layer_norm", "muon", "tokens", "quality_loss",
                                            "int8_encoder"}};
  fs::path plot;
};

void run(BenchKernelsFlags& options) {
  options.request.device = choose_device(options.device);
  if (!options.plot.empty()) make_folder(options.plot);
  Json result = bench::run_kernels_bench(options.request);
  result["threads"] = thread_count();
  options.print(result, bench::kernels_table(result));
  if (!options.plot.empty()) bench::plot_kernel_rows(result["rows"], options.plot);
}

}  // namespace

void add_bench_kernels(CLI::App& parent) {
  const auto options = std::make_shared<BenchKernelsFlags>();
  bench::KernelsRequest& request = options->request;
  CLI::App& command = add_command(parent, "kernels", "Check and time the fused operations beside ATen", *options,
                                  [options] { run(*options); });
  command.add_option("--kernel", request.kernels, "May be repeated (default: all)")
      ->check(CLI::IsMember(std::vector(request.kernels)));
  command.add_flag("--headline", request.only_headline, "Only each kernel's headline shape");
  add_bench_options(command, request.seconds, options->plot);
  add_device_option(command, *options);
}

}  // namespace detr::cli
