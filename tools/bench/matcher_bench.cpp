#include "tools/bench/matcher_bench.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "tools/bench/matcher_variants.h"
#include "tools/bench/measure.h"

namespace detr::bench {
namespace {

// For each target. Variants round their costs differently, so they may break a near tie differently.
constexpr double kRounding = 1e-5;

#ifdef DETR_WITH_DLIB
constexpr Solver kOracle = Solver::kDlib;
#else
constexpr Solver kOracle = Solver::kNative;
#endif

// Holds matches to the optimum of ATen's costs, found on the host.
class Referee {
 public:
  explicit Referee(const Problem& problem)
      : cost_(problem.plain_cost()),
        best_(assign(cost_, problem.targets.counts, {.solver = kOracle}).query_of_target) {}

  [[nodiscard]] bool accepts(const at::Tensor& query_of_target) const {
    const at::Tensor found = query_of_target.cpu();
    const at::Tensor sorted = std::get<0>(found.sort(-1));
    const at::Tensor repeated = sorted.slice(-1, 1).eq(sorted.slice(-1, 0, -1)).logical_and(sorted.slice(-1, 1).ge(0));
    return !repeated.any().item<bool>() && found.ge(0).sum(-1).equal(best_.ge(0).sum(-1)) &&
           total(found).allclose(total(best_), kRounding, kRounding * static_cast<double>(found.size(-1)));
  }

 private:
  [[nodiscard]] at::Tensor total(const at::Tensor& query_of_target) const {
    const at::Tensor query = query_of_target.unsqueeze(-2);
    return cost_.gather(-2, query.clamp_min(0)).mul(query.ge(0)).sum(-1, false, at::kDouble);
  }

  at::Tensor cost_, best_;
};

Json nested_lists(const at::Tensor& tensor) {
  if (tensor.dim() == 0) return tensor.item<int64_t>();
  Json list = Json::array();
  for (const at::Tensor& part : tensor.unbind()) list.push_back(nested_lists(part));
  return list;
}

Json shape_of(const Problem& problem) {
  const at::IntArrayRef sizes = problem.logits.sizes();
  return {{"layers", c10::multiply_integers(sizes.slice(0, sizes.size() - 3))},
          {"batch", problem.logits.size(-3)},
          {"queries", problem.logits.size(-2)},
          {"logits", problem.logits.size(-1)},
          {"max_targets", problem.targets.labels.size(1)},
          {"targets", problem.targets.counts.sum().item<int64_t>()}};
}

void add_rows(const Problem& problem, const MatcherRequest& request, Json& rows) {
  const Json shape = shape_of(problem);
  note("{}: batch {}, {} queries", problem.workload, problem.logits.size(-3), problem.logits.size(-2));
  fs::path saved;
  if (!request.save_problems.empty()) {
    saved = request.save_problems /
            fmt::format("{}-{}x{}.safetensors", problem.workload, problem.logits.size(-3), problem.logits.size(-2));
    write_problem(saved, problem);
  }
  const Referee referee(problem);
  const at::Device device(request.device);
  const Targets& targets = problem.targets;
  const Problem moved{problem.workload,
                      problem.logits.to(device),
                      problem.boxes.to(device),
                      {targets.labels.to(device), targets.boxes.to(device), targets.counts.to(device)},
                      problem.focal,
                      problem.mask_logits.defined() ? problem.mask_logits.to(device) : at::Tensor(),
                      problem.mask_logits.defined() ? problem.wanted_masks.to(device) : at::Tensor()};

  for (const std::string& name : request.variants) {
    const std::optional<Variant> variant = make_variant(name, moved);
    if (!variant) continue;
    const at::Tensor cost = variant->cost();
    const at::Tensor found = variant->whole();
    if (!referee.accepts(found) || !referee.accepts(variant->solve(cost))) {
      throw std::logic_error(fmt::format("{} missed the optimum of {} {}.", name, problem.workload, shape.dump()));
    }
    Json row = {{"name", problem.workload},
                {"variant", name},
                {"device", request.device},
                {"shape", shape},
                {"microseconds", microseconds_of(variant->whole, device, request.seconds)},
                {"cost_microseconds", microseconds_of(variant->cost, device, request.seconds)},
                {"solver_microseconds", microseconds_of([&] { variant->solve(cost); }, device, request.seconds)},
                {"peak_bytes", peak_bytes_of(variant->whole, device)}};
    if (name == "fused") row["default"] = true;
    if (!saved.empty()) row["problem"] = saved.string();
    if (!request.problem.empty()) row["query_of_target"] = nested_lists(found.cpu());
    rows.push_back(std::move(row));
  }
}

std::vector<Problem> trained_problems([[maybe_unused]] const MatcherRequest& request) {
  std::vector<Problem> problems;
#ifdef DETR_WITH_OPENCV
  const auto [model, batches] = prepare_trained_workload(request);
  problems.reserve(batches.size());
  for (const Batch& batch : batches) problems.push_back(predicted_problem(model, batch));
#else
  note("trained is left out: this build has no OpenCV to read images with. Give --problem a saved batch.");
#endif
  return problems;
}

}  // namespace

Json run_matcher_bench(const MatcherRequest& request) {
  std::vector<Problem> problems;
  if (request.problem.empty()) {
    for (const std::string& workload : request.workloads) {
      std::ranges::move(workload == "trained" ? trained_problems(request) : random_problems(workload, request.batches),
                        std::back_inserter(problems));
    }
  } else {
    problems = {read_problem(request.problem)};
  }
  Json rows = Json::array();
  for (const Problem& problem : problems) add_rows(problem, request, rows);
  return rows;
}

}  // namespace detr::bench
