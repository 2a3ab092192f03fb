// The batches that the matcher is timed on. They have DETR's softmax cost at weights 1, 5 and 2, or RT-DETR's.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"
#include "data/batch.h"
#include "detr/zoo/model.h"
#include "matcher/matcher.h"

namespace detr::bench {

struct Problem {
  std::string workload;
  at::Tensor logits, boxes;  // [B, Q, *] or [layers, B, Q, *]
  Targets targets;
  bool focal = false;                    // in a file, a tensor of that name
  at::Tensor mask_logits, wanted_masks;  // if it has masks, as add_mask_costs takes them

  [[nodiscard]] CostOptions costs() const { return focal ? CostOptions{ClassCost::kFocal, 2} : CostOptions(); }

  // By ATen, and by our kernels.
  [[nodiscard]] at::Tensor plain_cost() const;
  [[nodiscard]] at::Tensor fused_cost() const;
};

// The seeded problems of a workload other than "trained". Empty `batches` asks for the workload's own.
std::vector<Problem> random_problems(const std::string& workload, const std::vector<int64_t>& batches);

// What `model` predicts for `batch`.
Problem predicted_problem(const Model& model, const Batch& batch);

Problem read_problem(const fs::path& file);
void write_problem(const fs::path& file, const Problem& problem);

}  // namespace detr::bench
