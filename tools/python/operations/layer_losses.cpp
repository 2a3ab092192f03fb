// The label, L1 and GIoU losses of all layers and their gradients, as torch operations for the CPU.
#include <array>

#include "kernels/quality_loss/launch.h"
#include "tools/python/operations/operands.h"

namespace detr::python {
namespace {

using quality_kernel::kTerms;

class LossOperands {
 public:
  LossOperands(const Tensor& logits, const Tensor& boxes, const Tensor& query, const Tensor& labels,
               const Tensor& wanted, const std::vector<double>& label)
      : all_(sizes_of(logits, query, label)),
        layers_(logits.size(0)),
        images_(logits.size(1)),
        logits_(dense(logits, ScalarType::Float)),
        boxes_(operand("boxes", boxes, {layers_, images_, all_.queries, 4}, ScalarType::Float, logits)),
        query_(operand("queries", query, {layers_, images_, all_.pairs}, ScalarType::Long, logits)),
        labels_(operand("labels", labels, {images_, all_.pairs}, ScalarType::Long, logits)),
        wanted_(operand("wanted boxes", wanted, {images_, all_.pairs, 4}, ScalarType::Float, logits)) {
    all_.logits = logits_.const_data_ptr<float>();
    all_.boxes = boxes_.const_data_ptr<float>();
    all_.query = query_.const_data_ptr<int64_t>();
    all_.wanted_label = labels_.const_data_ptr<int64_t>();
    all_.wanted_boxes = wanted_.const_data_ptr<float>();
    for (int64_t i = 0; i < count(); ++i) check_pairs(problem(i));
  }

  [[nodiscard]] int64_t count() const { return layers_ * images_; }

  [[nodiscard]] quality_kernel::Problem problem(int64_t i) const {
    quality_kernel::Problem one = all_;
    one.logits += i * one.queries * one.classes;
    one.boxes += i * one.queries * 4;
    one.query += i * one.pairs;
    one.wanted_label += i % images_ * one.pairs;
    one.wanted_boxes += i % images_ * one.pairs * 4;
    return one;
  }

 private:
  static quality_kernel::Problem sizes_of(const Tensor& logits, const Tensor& query, const std::vector<double>& label) {
    require(logits.dim() == 4 && query.dim() == 3, "expected logits [L, B, Q, C] and queries [L, B, K], found ",
            logits.sizes(), " and ", query.sizes());
    require(label.size() == 4, "expected the four numbers of a label loss");
    return {{static_cast<float>(label[0]), static_cast<float>(label[1]), static_cast<float>(label[2]), label[3] != 0},
            logits.size(2),
            logits.size(3),
            query.size(2)};
  }

  static void check_pairs(const quality_kernel::Problem& problem) {
    for (int64_t i = 0; i < problem.pairs; ++i) {
      const int64_t label = problem.wanted_label[i];
      require(problem.query[i] < 0 || (problem.query[i] < problem.queries && label >= 0 && label < problem.classes),
              "expected a label from 0 to ", problem.classes - 1, " and a query below ", problem.queries, ", found ",
              label, " and ", problem.query[i]);
    }
  }

  quality_kernel::Problem all_;
  int64_t layers_, images_;
  Tensor logits_, boxes_, query_, labels_, wanted_;
};

Tensor layer_losses(const Tensor& logits, const Tensor& boxes, const Tensor& query, const Tensor& labels,
                    const Tensor& wanted, const std::vector<double>& label) {
  const LossOperands operands(logits, boxes, query, labels, wanted, label);
  std::vector<std::array<float, kTerms>> sums(operands.count());
  for_each_task(operands.count(), [&](int64_t i) { forward_cpu(operands.problem(i), sums[i].data()); });
  Tensor result = allocate({int64_t{kTerms}}, ScalarType::Float, logits);
  for (int term = 0; term < kTerms; ++term) {
    double total = 0;
    for (const auto& one : sums) total += one[term];
    result.mutable_data_ptr<float>()[term] = static_cast<float>(total);
  }
  return result;
}

std::tuple<Tensor, Tensor> layer_losses_backward(const Tensor& grad, const Tensor& logits, const Tensor& boxes,
                                                 const Tensor& query, const Tensor& labels, const Tensor& wanted,
                                                 const std::vector<double>& label) {
  const LossOperands operands(logits, boxes, query, labels, wanted, label);
  const Tensor factors = operand("a gradient", grad, {int64_t{kTerms}}, ScalarType::Float, logits);
  const Tensor logits_grad = allocate(logits.sizes(), ScalarType::Float, logits);
  const Tensor boxes_grad = allocate(boxes.sizes(), ScalarType::Float, logits);
  for_each_task(operands.count(), [&](int64_t i) {
    const quality_kernel::Problem problem = operands.problem(i);
    backward_cpu(problem, factors.const_data_ptr<float>(),
                 logits_grad.mutable_data_ptr<float>() + (i * problem.queries * problem.classes),
                 boxes_grad.mutable_data_ptr<float>() + (i * problem.queries * 4));
  });
  return {logits_grad, boxes_grad};
}

}  // namespace

STABLE_TORCH_LIBRARY_FRAGMENT(detr_cpp, library) {
  library.def(
      "layer_losses(Tensor logits, Tensor boxes, Tensor query, Tensor labels, Tensor wanted, float[] label) -> Tensor");
  library.def(
      "layer_losses_backward(Tensor grad, Tensor logits, Tensor boxes, Tensor query, Tensor labels, Tensor wanted, "
      "float[] label) -> (Tensor, Tensor)");
}

STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CPU, library) {
  library.impl("layer_losses", TORCH_BOX(&layer_losses));
  library.impl("layer_losses_backward", TORCH_BOX(&layer_losses_backward));
}

}  // namespace detr::python
