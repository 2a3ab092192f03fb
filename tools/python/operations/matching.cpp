// The matcher for padded targets, as torch operations.
#include "tools/python/operations/matching.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/sizes.h"
#include "matcher/threads.h"
#include "tools/python/operations/operands.h"
#include "tools/python/operations/point_sampler.h"

namespace detr::python {
namespace {

using matching::CostRows;
using Match = std::tuple<Tensor, Tensor>;

// What a tensor [..., B, Q, *] and its images' counts of targets come to.
struct Problems {
  Problems(const char* name, const Tensor& like, const Tensor& target_counts, int64_t max_targets)
      : leading(leading_sizes(name, like)),
        shape{std::reduce(leading.begin(), leading.end(), int64_t{1}, std::multiplies()), leading.back(),
              like.size(like.dim() - 2), max_targets},
        counts(operand("counts", target_counts, {shape.batch}, ScalarType::Long, like)) {
    if (!counts.is_cpu()) return;
    const auto* count = counts.const_data_ptr<int64_t>();
    for (int64_t image = 0; image < shape.batch; ++image) {
      require(count[image] >= 0 && count[image] <= max_targets, "image ", image, " has a count of ", count[image],
              "; expected 0 to ", max_targets);
    }
  }

  static Sizes leading_sizes(const char* name, const Tensor& like) {
    const Sizes sizes = like.sizes();
    require(sizes.size() >= 3, "expected ", name, " with batch, queries and one more dimension, found ", sizes);
    return sizes.slice(0, sizes.size() - 2);
  }

  [[nodiscard]] std::vector<int64_t> with(std::initializer_list<int64_t> last) const {
    std::vector<int64_t> sizes(leading.size() + last.size());
    std::ranges::copy(last, std::ranges::copy(leading, sizes.begin()).out);
    return sizes;
  }

  Sizes leading;  // a part of `like`
  matching::Shape shape;
  Tensor counts;
};

class CostOperands {
 public:
  CostOperands(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
               const Tensor& counts, const CostOptions& options)
      : problems("logits", logits, counts, most_targets(labels)),
        logits_(dense(logits, ScalarType::Float)),
        boxes_(operand("boxes", boxes, problems.with({problems.shape.queries, 4}), ScalarType::Float, logits)),
        labels_(
            operand("labels", labels, {problems.shape.batch, problems.shape.max_targets}, ScalarType::Long, logits)),
        target_boxes_(operand("target boxes", target_boxes, {problems.shape.batch, problems.shape.max_targets, 4},
                              ScalarType::Float, logits)) {
    args = {problems.shape,
            logits.sizes().back(),
            options,
            Precision::kFloat,
            logits_.const_data_ptr(),
            boxes_.const_data_ptr(),
            labels_.const_data_ptr<int64_t>(),
            target_boxes_.const_data_ptr<float>(),
            problems.counts.const_data_ptr<int64_t>()};
    require(args.classes > 0, "expected at least one logit");
  }

  Problems problems;
  matching::CostArgs args{};

 private:
  static int64_t most_targets(const Tensor& labels) {
    require(labels.dim() == 2, "expected labels of shape [batch, targets], found ", labels.sizes());
    return labels.size(1);
  }

  Tensor logits_, boxes_, labels_, target_boxes_;
};

void check_labels(const matching::CostArgs& args) {
  for (int64_t image = 0; image < args.shape.batch; ++image) {
    for (int64_t t = 0; t < args.target_counts[image]; ++t) {
      const int64_t label = args.target_labels[(image * args.shape.max_targets) + t];
      require(label >= 0 && label < args.classes, "target ", t, " of image ", image, " has label ", label,
              "; expected 0 to ", args.classes - 1);
    }
  }
}

struct SolveOperands {
  SolveOperands(const Problems& problems, int64_t copies)
      : query_of_target(
            allocate(problems.with({all_copies(problems.shape, copies)}), ScalarType::Long, problems.counts)),
        failed(allocate(problems.leading, ScalarType::Bool, problems.counts)),
        args{problems.shape, copies, problems.counts.const_data_ptr<int64_t>(),
             query_of_target.mutable_data_ptr<int64_t>(), failed.mutable_data_ptr<bool>()} {}

  static int64_t all_copies(const matching::Shape& shape, int64_t copies) {
    require(copies >= 1, "expected at least 1 copy of each target, found ", copies);
    require(shape.queries <= kLongestSide && shape.max_targets <= kLongestSide / copies, "expected at most ",
            kLongestSide, " queries and as many copies of targets");
    return copies * shape.max_targets;
  }

  Tensor query_of_target, failed;
  matching::SolveArgs args;
};

template <typename Work>
void for_each_problem(const matching::Shape& shape, const Work& work) {
  matching::share_problems(shape, work, torch::stable::get_num_threads,
                           [](int64_t threads, const auto& body) { torch::stable::parallel_for(0, threads, 1, body); });
}

// [..., B, T, Q rounded up to whole vectors]
Tensor cost_rows(const CostOperands& cost) {
  const matching::Shape& shape = cost.problems.shape;
  const int64_t stride = round_up(shape.queries, kMaxLanes);
  Tensor result = allocate(cost.problems.with({shape.max_targets, stride}), ScalarType::Float, cost.problems.counts);
  const CostRows<float> rows{result.mutable_data_ptr<float>(), shape.max_targets * stride, stride};
#ifdef USE_CUDA
  if (result.is_cuda()) {
    on_device_of(result, [&](CudaStream stream) { matching::cost_cuda(cost.args, rows, stream); });
    return result;
  }
#endif
  check_labels(cost.args);
  for_each_problem(shape, [&](int64_t first, int64_t last) { matching::cost_cpu(cost.args, rows, first, last); });
  return result;
}

// `costs` is contiguous, and [..., B, T, Q or more].
Match solve(const Problems& problems, const Tensor& costs, int64_t copies) {
  const SolveOperands found(problems, copies);
  const int64_t stride = costs.sizes().back();
  const CostRows<const float> rows{costs.const_data_ptr<float>(), problems.shape.max_targets * stride, stride};
#ifdef USE_CUDA
  if (costs.is_cuda()) {
    const Tensor workspace = allocate({matching::solve_cuda_workspace(problems.shape, copies)}, ScalarType::Int, costs);
    on_device_of(costs, [&](CudaStream stream) {
      matching::solve_cuda(found.args, rows, workspace.numel() > 0 ? workspace.mutable_data_ptr<int32_t>() : nullptr,
                           stream);
    });
    return {found.query_of_target, found.failed};
  }
#endif
  for_each_problem(problems.shape,
                   [&](int64_t first, int64_t last) { matching::solve_cpu(found.args, rows, first, last); });
  return {found.query_of_target, found.failed};
}

Tensor cost_matrix(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
                   const Tensor& counts, double class_weight, double l1_weight, double giou_weight, bool focal,
                   double alpha, double gamma) {
  const CostOperands cost(logits, boxes, labels, target_boxes, counts,
                          options_of(class_weight, l1_weight, giou_weight, focal, alpha, gamma));
  Tensor rows = cost_rows(cost);
  return torch::stable::transpose(torch::stable::narrow(rows, -1, 0, cost.problems.shape.queries), -1, -2);
}

// All but the masks' logits, which are `like` [..., B, Q, *] or come from it.
struct MaskOperands {
  MaskOperands(const Tensor& like, const Tensor& wanted, const Tensor& counts, double mask_weight, double dice_weight)
      : problems("the masks' logits", like, counts, most_targets(wanted)),
        inside(operand("the targets' masks", wanted, {problems.shape.batch, wanted.size(1), wanted.size(2)},
                       ScalarType::Float, like)),
        result(torch::stable::new_zeros(inside, problems.with({problems.shape.max_targets, problems.shape.queries}))),
        rows{result.mutable_data_ptr<float>(), problems.shape.max_targets * problems.shape.queries,
             problems.shape.queries},
        args{.shape = problems.shape,
             .points = wanted.size(2),
             .options = {static_cast<float>(mask_weight), static_cast<float>(dice_weight)},
             .wanted = inside.const_data_ptr<float>(),
             .target_counts = problems.counts.const_data_ptr<int64_t>()} {
    for (const float weight : {args.options.mask_weight, args.options.dice_weight})
      require(std::isfinite(weight) && weight >= 0, "expected weights of 0 or more, found ", weight);
  }

  static int64_t most_targets(const Tensor& wanted) {
    require(wanted.dim() == 3 && wanted.size(2) > 0, "expected the targets' masks as [batch, targets, points], found ",
            wanted.sizes());
    return wanted.size(1);
  }

  Problems problems;
  Tensor inside, result;
  CostRows<float> rows;
  matching::MaskCostArgs args;
};

Tensor mask_costs(const Tensor& logits, const Tensor& wanted, const Tensor& counts, double mask_weight,
                  double dice_weight) {
  MaskOperands masks(logits, wanted, counts, mask_weight, dice_weight);
  const Tensor found =
      operand("the masks' logits", logits, masks.problems.with({masks.args.shape.queries, masks.args.points}),
              ScalarType::Float, logits);
  masks.args.logits = found.const_data_ptr<float>();
#ifdef USE_CUDA
  if (found.is_cuda())
    on_device_of(found, [&](CudaStream stream) { matching::add_mask_costs_cuda(masks.args, masks.rows, stream); });
#endif
  if (found.is_cpu()) {
    for_each_task(masks.args.shape.problems,
                  [&](int64_t i) { matching::add_mask_costs_cpu(masks.args, masks.rows, i, i + 1); });
  }
  return torch::stable::transpose(masks.result, -1, -2);
}

// On the CPU, of masks [B, Q, h, w]. A few are sampled at a time, and compared while their samples are in cache.
Tensor whole_mask_costs(const Tensor& whole, const Tensor& points, const Tensor& wanted, const Tensor& counts,
                        double mask_weight, double dice_weight) {
  constexpr int64_t kQueriesAtOnce = 32;
  require(whole.dim() == 4 && whole.size(2) > 0 && whole.size(3) > 0,
          "expected masks as [batch, queries, height, width], found ", whole.sizes());
  const int64_t area = whole.size(2) * whole.size(3);
  const Tensor found = torch::stable::flatten(dense(whole, ScalarType::Float), 2, 3);
  const MaskOperands masks(found, wanted, counts, mask_weight, dice_weight);
  const matching::Shape& shape = masks.args.shape;
  const Tensor places = operand("points", points, {masks.args.points, 2}, ScalarType::Float, whole);
  const PointSampler sampler(places.const_data_ptr<float>(), masks.args.points, whole.size(2), whole.size(3));
  const auto* logits = found.const_data_ptr<float>();
  // Images take turns, which shares their targets evenly among the threads.
  for_each_task(divide_up(shape.queries, kQueriesAtOnce) * shape.batch, [&](int64_t task) {
    static thread_local std::vector<float> samples;
    const int64_t image = task % shape.batch;
    const int64_t first = task / shape.batch * kQueriesAtOnce;
    if (masks.args.target_counts[image] == 0) return;
    matching::MaskCostArgs part = masks.args;
    part.shape = {1, 1, std::min(kQueriesAtOnce, shape.queries - first), shape.max_targets};
    part.wanted += image * shape.max_targets * part.points;
    part.target_counts += image;
    samples.resize(kQueriesAtOnce * part.points);
    part.logits = samples.data();
    for (int64_t i = 0; i < part.shape.queries; ++i)
      sampler.sample(logits + (((image * shape.queries) + first + i) * area), &samples[i * part.points]);
    matching::add_mask_costs_cpu(
        part, {masks.rows.values + (image * masks.rows.problem_stride) + first, 0, masks.rows.row_stride}, 0, 1);
  });
  return torch::stable::transpose(masks.result, -1, -2);
}

Match assign(const Tensor& cost, const Tensor& counts, int64_t copies) {
  const Problems problems("costs", cost, counts, cost.dim() > 0 ? cost.sizes().back() : 0);
  return solve(problems, dense(torch::stable::transpose(cost, -1, -2), ScalarType::Float), copies);
}

Match match(const Tensor& logits, const Tensor& boxes, const Tensor& labels, const Tensor& target_boxes,
            const Tensor& counts, double class_weight, double l1_weight, double giou_weight, bool focal, double alpha,
            double gamma, int64_t copies) {
  const CostOperands cost(logits, boxes, labels, target_boxes, counts,
                          options_of(class_weight, l1_weight, giou_weight, focal, alpha, gamma));
  if (!logits.is_cpu()) return solve(cost.problems, cost_rows(cost), copies);
  const SolveOperands found(cost.problems, copies);
  match_on_cpu(cost.args, found.args);
  return {found.query_of_target, found.failed};
}

template <typename Library>
void implement_matching(Library& library) {
  library.impl("cost_matrix", TORCH_BOX(&cost_matrix));
  library.impl("mask_costs", TORCH_BOX(&mask_costs));
  library.impl("assign", TORCH_BOX(&assign));
  library.impl("match", TORCH_BOX(&match));
}

}  // namespace

CostOptions options_of(double class_weight, double l1_weight, double giou_weight, bool focal, double alpha,
                       double gamma) {
  const CostOptions options{focal ? ClassCost::kFocal : ClassCost::kSoftmax,
                            static_cast<float>(class_weight),
                            static_cast<float>(l1_weight),
                            static_cast<float>(giou_weight),
                            static_cast<float>(alpha),
                            static_cast<float>(gamma)};
  for (const float value : {options.class_weight, options.l1_weight, options.giou_weight, options.focal_gamma}) {
    require(std::isfinite(value) && value >= 0, "expected weights and a gamma of 0 or more, found ", value);
  }
  require(options.class_weight + options.l1_weight + options.giou_weight > 0, "the three weights are all 0");
  require(!focal || (alpha >= 0 && alpha <= 1), "expected an alpha from 0 to 1, found ", alpha);
  return options;
}

void match_on_cpu(const matching::CostArgs& cost, const matching::SolveArgs& solve) {
  check_labels(cost);
  for_each_problem(cost.shape, [&](int64_t first, int64_t last) { matching::match_cpu(cost, solve, first, last); });
}

STABLE_TORCH_LIBRARY_FRAGMENT(detr_cpp, library) {
  library.def(
      "cost_matrix(Tensor logits, Tensor boxes, Tensor labels, Tensor target_boxes, Tensor counts, float cost_class, "
      "float cost_bbox, float cost_giou, bool focal, float alpha, float gamma) -> Tensor");
  library.def("mask_costs(Tensor logits, Tensor wanted, Tensor counts, float cost_mask, float cost_dice) -> Tensor");
  library.def(
      "whole_mask_costs(Tensor masks, Tensor points, Tensor wanted, Tensor counts, float cost_mask, float cost_dice) "
      "-> Tensor");
  library.def("assign(Tensor cost, Tensor counts, int copies) -> (Tensor, Tensor)");
  library.def(
      "match(Tensor logits, Tensor boxes, Tensor labels, Tensor target_boxes, Tensor counts, float cost_class, "
      "float cost_bbox, float cost_giou, bool focal, float alpha, float gamma, int copies) -> (Tensor, Tensor)");
}

STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CPU, library) {
  implement_matching(library);
  library.impl("whole_mask_costs", TORCH_BOX(&whole_mask_costs));
}
#ifdef USE_CUDA
STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CUDA, library) { implement_matching(library); }
#endif

}  // namespace detr::python
