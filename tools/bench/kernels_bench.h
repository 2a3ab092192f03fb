// `detr bench kernels`, behind a header that needs no libtorch.
#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace detr::bench {

struct KernelsRequest {
  std::vector<std::string> kernels;
  bool only_headline = false;
  std::string device;
  double seconds = 0.2;  // for each figure
};

// The object of docs/cli.md. Throws if a variant's values or gradients differ from ATen's.
Json run_kernels_bench(const KernelsRequest& request);

// Of a large float32 matrix product.
double peak_gflops(const std::string& device);

std::string kernels_table(const Json& result);
void plot_kernel_rows(const Json& rows, const fs::path& folder);

}  // namespace detr::bench
