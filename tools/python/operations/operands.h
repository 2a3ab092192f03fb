// Checks the stable ABI's tensors, and turns them into the structs of matcher/launch.h.
#pragma once

#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <sstream>
#include <vector>

#include "matcher/launch.h"

namespace detr::python {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;
using Sizes = std::vector<int64_t>;

// The solvers index in 32 bits.
inline constexpr int64_t kLongestSide = int64_t{1} << 28;

inline Sizes sizes_of(const Tensor& tensor) { return {tensor.sizes().begin(), tensor.sizes().end()}; }

inline std::ostream& operator<<(std::ostream& out, const Sizes& sizes) {
  out << '[';
  for (size_t i = 0; i < sizes.size(); ++i) out << (i > 0 ? ", " : "") << sizes[i];
  return out << ']';
}

template <typename... Parts>
void require(bool holds, const Parts&... parts) {
  if (holds) return;
  std::ostringstream text;
  ((text << "detr_matcher: ") << ... << parts);
  throw std::invalid_argument(text.str());
}

inline Tensor dense(const Tensor& tensor, ScalarType type) {
  const Tensor typed = tensor.scalar_type() == type ? tensor : torch::stable::to(tensor, type);
  return typed.is_contiguous() ? typed : torch::stable::contiguous(typed);
}

inline Tensor operand(const char* name, const Tensor& tensor, const Sizes& sizes, ScalarType type, const Tensor& like) {
  require(sizes_of(tensor) == sizes, "expected ", name, " of shape ", sizes, ", found ", sizes_of(tensor));
  require(tensor.device() == like.device(), "expected every tensor on one device, and ", name, " is on another");
  require(type != ScalarType::Long || tensor.scalar_type() == type, "expected int64 ", name);
  return dense(tensor, type);
}

// What a tensor [..., B, Q, *] and its images' counts of targets come to.
struct Problems {
  Problems(const char* name, const Tensor& like, const Tensor& target_counts, int64_t max_targets)
      : leading(sizes_of(like)) {
    require(leading.size() >= 3, "expected ", name, " with batch, queries and one more dimension, found ", leading);
    const int64_t queries = leading.end()[-2];
    leading.resize(leading.size() - 2);
    shape = {std::reduce(leading.begin(), leading.end(), int64_t{1}, std::multiplies()), leading.back(), queries,
             max_targets};
    counts = operand("counts", target_counts, {shape.batch}, ScalarType::Long, like);
    for (int64_t image = 0; counts.is_cpu() && image < shape.batch; ++image) {
      const int64_t count = counts.const_data_ptr<int64_t>()[image];
      require(count >= 0 && count <= max_targets, "image ", image, " has a count of ", count, "; expected 0 to ",
              max_targets);
    }
  }

  [[nodiscard]] Sizes with(std::initializer_list<int64_t> last) const {
    Sizes sizes = leading;
    sizes.insert(sizes.end(), last);
    return sizes;
  }

  Sizes leading;
  matching::Shape shape{};
  Tensor counts;
};

inline void check_options(const CostOptions& options) {
  for (const float value : {options.class_weight, options.l1_weight, options.giou_weight, options.focal_gamma}) {
    require(std::isfinite(value) && value >= 0, "expected weights and a gamma of 0 or more, found ", value);
  }
  require(options.class_weight + options.l1_weight + options.giou_weight > 0, "the three weights are all 0");
  require(options.focal_alpha >= 0 && options.focal_alpha <= 1, "expected an alpha from 0 to 1, found ",
          options.focal_alpha);
}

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
    check_options(options);
    args = {problems.shape,
            sizes_of(logits).back(),
            options,
            Precision::kFloat,
            logits_.const_data_ptr(),
            boxes_.const_data_ptr(),
            labels_.const_data_ptr<int64_t>(),
            target_boxes_.const_data_ptr<float>(),
            problems.counts.const_data_ptr<int64_t>()};
    require(args.classes > 0, "expected at least one logit");
    if (labels_.is_cpu()) check_labels();
  }

  Problems problems;
  matching::CostArgs args{};

 private:
  static int64_t most_targets(const Tensor& labels) {
    require(labels.dim() == 2, "expected labels of shape [batch, targets], found ", sizes_of(labels));
    return labels.size(1);
  }

  void check_labels() const {
    for (int64_t image = 0; image < args.shape.batch; ++image) {
      for (int64_t t = 0; t < args.target_counts[image]; ++t) {
        const int64_t label = args.target_labels[(image * args.shape.max_targets) + t];
        require(label >= 0 && label < args.classes, "target ", t, " of image ", image, " has label ", label,
                "; expected 0 to ", args.classes - 1);
      }
    }
  }

  Tensor logits_, boxes_, labels_, target_boxes_;
};

struct SolveOperands {
  SolveOperands(const Problems& problems, int64_t copies) {
    const matching::Shape& shape = problems.shape;
    require(copies >= 1, "expected at least 1 copy of each target, found ", copies);
    require(shape.queries <= kLongestSide && shape.max_targets <= kLongestSide / copies, "expected at most ",
            kLongestSide, " queries and as many copies of targets");
    query_of_target = torch::stable::new_empty(problems.counts, problems.with({copies * shape.max_targets}));
    failed = torch::stable::new_empty(problems.counts, problems.leading, ScalarType::Bool);
    args = {shape, copies, problems.counts.const_data_ptr<int64_t>(), query_of_target.mutable_data_ptr<int64_t>(),
            failed.mutable_data_ptr<bool>()};
  }

  Tensor query_of_target, failed;
  matching::SolveArgs args{};
};

}  // namespace detr::python
