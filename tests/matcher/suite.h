// One suite of matcher tests, which each test program runs on the backends that it has.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <string>

#include "matcher/matcher.h"

namespace detr::test {

// Takes and gives CPU tensors, wherever it computes.
struct MatcherBackend {
  std::string name;
  std::function<at::Tensor(const at::Tensor&, const at::Tensor&, const Targets&, const CostOptions&)> cost;
  std::function<Match(const at::Tensor&, const at::Tensor&, int64_t copies)> assign;
  std::function<void(const at::Tensor&, const at::Tensor&, const at::Tensor&, const at::Tensor&,
                     const MaskCostOptions&)>
      add_masks;
  // Calls its argument once for each way in which the backend can run.
  std::function<void(const std::function<void()>&)> each_way = [](const auto& check) { check(); };
  int random_problems = 3000;
  bool needs_gpu = false;
  bool flags_bad_targets = false;  // instead of throwing

  friend std::ostream& operator<<(std::ostream& out, const MatcherBackend& backend) { return out << backend.name; }
};

// The public functions on `device`.
MatcherBackend public_backend(const std::string& name, c10::DeviceType device);

class MatcherSuite : public testing::TestWithParam<MatcherBackend> {
 protected:
  void SetUp() override;
};

struct MatcherProblem {
  at::Tensor logits, boxes;
  Targets targets;

  [[nodiscard]] MatcherProblem to(c10::Device device) const;
};

// Two layers of predictions for images with `counts` targets. The padding holds NaN and wild labels.
MatcherProblem random_problem(int64_t queries, int64_t classes, const std::vector<int64_t>& counts);

}  // namespace detr::test
