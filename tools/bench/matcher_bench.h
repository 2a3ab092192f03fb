// `detr bench matcher`, behind a header that needs no libtorch.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "data/batch.h"
#include "detr/zoo/model.h"

namespace detr::bench {

struct MatcherRequest {
  std::vector<std::string> workloads, variants;
  std::vector<int64_t> batches;  // empty: each workload's own
  fs::path problem;              // timed in place of the workloads
  fs::path model, data;          // of the trained workload
  fs::path save_problems;
  std::string device;
  double seconds = 0.2;  // for each figure
};

// The rows of docs/cli.md. Throws if a variant's match is not the optimum.
Json run_matcher_bench(const MatcherRequest& request);

std::string matcher_table(const Json& rows);
void plot_matcher_rows(const Json& rows, const fs::path& folder);

struct TrainedWorkload {
  Model model;
  std::vector<Batch> batches;
};

// Renders tables if the request has no data, and trains briefly if it has no model. Needs OpenCV.
TrainedWorkload prepare_trained_workload(const MatcherRequest& request);

}  // namespace detr::bench
