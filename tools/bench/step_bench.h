// Whole training steps, on a made-up batch of a typical shape: no image is read.
#pragma once

#include "base/json.h"

namespace detr::bench {

struct StepRequest {
  std::vector<std::string> configs, assignments;
  std::vector<int> batches;  // empty: each recipe's own
  std::string device;
  double seconds = 3;
  bool profile = false;
};

// {"rows": [...]}. On a GPU there is a row with CUDA graphs and one without.
Json run_step_bench(const StepRequest& request);
std::string step_table(const Json& result);

}  // namespace detr::bench
