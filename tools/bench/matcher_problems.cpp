#include "tools/bench/matcher_problems.h"

#include <map>

#include "base/messages.h"
#include "detr/train/upload.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/forward.h"
#include "matcher/reference.h"

namespace detr::bench {
namespace {

struct Workload {
  std::vector<int64_t> batches, queries;
  int64_t layers, logits;
  double median_targets, sigma;  // log-normal
  bool focal = false;
  int64_t mask_points = 0;
};

Problem random_problem(const std::string& name, const Workload& workload, int64_t batch, int64_t queries) {
  at::manual_seed(batch);
  const at::Tensor counts =
      (workload.median_targets * (workload.sigma * at::randn({batch})).exp()).round().clamp(1, queries).to(at::kLong);
  const auto most = counts.max().item<int64_t>();
  const auto random_boxes = [](at::IntArrayRef sizes) {
    return at::stack({at::rand(sizes), at::rand(sizes), 0.02 + (0.5 * at::rand(sizes)), 0.02 + (0.5 * at::rand(sizes))},
                     -1);
  };
  Problem problem{name,
                  at::randn({workload.layers, batch, queries, workload.logits}),
                  random_boxes({workload.layers, batch, queries}),
                  {at::randint(workload.logits - 1, {batch, most}, at::kLong), random_boxes({batch, most}), counts},
                  workload.focal};
  if (workload.mask_points > 0) {
    problem.mask_logits = 4 * at::randn({workload.layers, batch, queries, workload.mask_points});
    problem.wanted_masks = at::rand({batch, most, workload.mask_points}).lt(0.2).to(at::kFloat);
  }
  problem.logits.squeeze_(0);
  problem.boxes.squeeze_(0);
  return problem;
}

}  // namespace

at::Tensor Problem::plain_cost() const {
  const at::Tensor cost = matching::padded_cost(logits, boxes, targets, costs());
  return mask_logits.defined() ? cost + matching::padded_mask_cost(mask_logits, wanted_masks, targets.counts, {})
                               : cost;
}

at::Tensor Problem::fused_cost() const {
  at::Tensor cost = cost_matrix(logits, boxes, targets, costs());
  if (mask_logits.defined()) add_mask_costs(cost, mask_logits, wanted_masks, targets.counts);
  return cost;
}

std::vector<Problem> random_problems(const std::string& workload, const std::vector<int64_t>& batches) {
  static const std::map<std::string, Workload> workloads = {
      {"tables", {{1, 2, 3, 4, 5, 6, 7, 8, 16, 32, 64}, {125}, 1, 7, 20, 0.6}},
      {"coco", {{2, 4}, {100, 300, 900}, 6, 92, 5, 0.9}},
      {"rtdetr", {{2, 4, 16}, {300}, 7, 80, 5, 0.9, true}},
      {"rfdetr", {{4}, {300}, 39, 91, 5, 0.9, true}},      // 13 groups of the proposals and of two layers
      {"masks", {{4}, {100}, 13, 91, 5, 0.9, true, 380}},  // one layer of rfdetr-seg-n
      {"dense", {{2, 8}, {900}, 1, 7, 500, 0}},
      {"many", {{2, 208}, {300}, 1, 7, 100, 0}}};
  const Workload& chosen = workloads.at(workload);
  std::vector<Problem> problems;
  for (const int64_t queries : chosen.queries) {
    for (const int64_t batch : batches.empty() ? chosen.batches : batches) {
      problems.push_back(random_problem(workload, chosen, batch, queries));
    }
  }
  return problems;
}

Problem predicted_problem(const Model& model, const Batch& batch) {
  const at::NoGradGuard no_gradients;
  const std::vector<at::Tensor> fields = Uploader(at::Device(model.device())).upload(batch, 1);
  const std::vector<Predictions> sets = run_network(model.network(), model.card(), {fields[kImages], fields[kExtents]});
  const Predictions& last = *std::ranges::find(sets, false, &Predictions::auxiliary);  // the decoder's
  // Beside a "no object" logit of 0, a softmax gives about the probability that the axial model's sigmoid does.
  return {"trained",
          at::constant_pad_nd(last.logits.cpu(), {0, model.card().model.uses_softmax() ? 0 : 1}),
          last.boxes.cpu(),
          {fields[kLabels].cpu().clone(), fields[kBoxes].cpu().clone(), fields[kCounts].cpu().clone()}};
}

Problem read_problem(const fs::path& file) {
  const NamedTensors stored = read_safetensors(file);
  const auto get = [&](const char* name) {
    if (stored.contains(name)) return stored.at(name);
    throw InputError(
        "{}: there is no tensor \"{}\".\nExpected logits, boxes, target_labels, target_boxes and target_counts; "
        "and with mask_logits, wanted_masks.",
        file.string(), name);
  };
  const auto whole = [](const at::Tensor& tensor) {
    return tensor.is_floating_point() ? tensor : tensor.to(at::kLong);
  };
  Problem problem{"problem",
                  get("logits"),
                  get("boxes"),
                  {whole(get("target_labels")), get("target_boxes"), whole(get("target_counts"))},
                  stored.contains("focal") && stored.at("focal").any().item<bool>()};
  if (stored.contains("mask_logits")) {
    problem.mask_logits = stored.at("mask_logits");
    problem.wanted_masks = get("wanted_masks");
  }
  try {
    if (assign(problem.fused_cost(), problem.targets.counts).failed.any().item<bool>()) {
      throw InputError("{}: a logit or box is NaN or infinite, so there is no match to time.", file.string());
    }
  } catch (const c10::ValueError& error) {
    throw InputError("{}: {}.", file.string(), error.what_without_backtrace());
  }
  if (problem.logits.numel() == 0) throw InputError("{}: there are no predictions to match.", file.string());
  return problem;
}

void write_problem(const fs::path& file, const Problem& problem) {
  NamedTensors tensors = {{"logits", problem.logits},
                          {"boxes", problem.boxes},
                          {"target_labels", problem.targets.labels},
                          {"target_boxes", problem.targets.boxes},
                          {"target_counts", problem.targets.counts},
                          {"focal", at::full({1}, problem.focal ? 1 : 0, at::kLong)}};
  if (problem.mask_logits.defined()) {
    tensors["mask_logits"] = problem.mask_logits;
    tensors["wanted_masks"] = problem.wanted_masks;
  }
  write_safetensors(file, tensors);
}

}  // namespace detr::bench
