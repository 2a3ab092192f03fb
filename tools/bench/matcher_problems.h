// The batches that the matcher is timed on. All are matched with DETR's softmax cost, at weights 1, 5 and 2.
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
};

// The seeded problems of a workload other than "trained". Empty `batches` asks for the workload's own.
std::vector<Problem> random_problems(const std::string& workload, const std::vector<int64_t>& batches);

// What `model` predicts for `batch`.
Problem predicted_problem(const Model& model, const Batch& batch);

Problem read_problem(const fs::path& file);
void write_problem(const fs::path& file, const Problem& problem);

}  // namespace detr::bench
