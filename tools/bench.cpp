#include "tools/commands.h"

namespace detr::cli {

void add_bench(CLI::App& parent) {
  CLI::App& bench = *parent.add_subcommand("bench", kAboutBench)->require_subcommand(1);
  add_bench_matcher(bench);
  add_bench_kernels(bench);
  add_bench_step(bench);
#ifdef DETR_WITH_OPENCV
  add_bench_eval(bench);
  add_bench_grits(bench);
#endif
}

}  // namespace detr::cli
