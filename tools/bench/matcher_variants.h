// The ways to match a batch that the benchmark compares.
#pragma once

#include <functional>
#include <optional>

#include "tools/bench/matcher_problems.h"

namespace detr::bench {

struct Variant {
  std::function<at::Tensor()> cost;
  std::function<at::Tensor(const at::Tensor& cost)> solve;  // gives query_of_target
  std::function<at::Tensor()> whole;
};

// "flat", "padded", "dlib" or "fused"; nothing if it cannot run here. `problem` must outlive it.
std::optional<Variant> make_variant(const std::string& name, const Problem& problem);

}  // namespace detr::bench
