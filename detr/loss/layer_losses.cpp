#include "detr/loss/layer_losses.h"

#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "kernels/twins.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Calls work(a problem, its number) for each image of each layer. `tensors` are the logits, the boxes and a Pairing's.
template <typename Work>
void for_each_layer_and_image(const variable_list& tensors, const LabelLoss& label, const Work& work) {
  const at::Tensor& logits = tensors[0];
  const int64_t images = logits.size(1);
  const int64_t queries = logits.size(2);
  const int64_t classes = logits.size(3);
  const int64_t pairs = tensors[2].size(2);
  at::parallel_for(0, logits.size(0) * images, 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      work(quality_kernel::Problem{label, queries, classes, pairs,
                                   logits.const_data_ptr<float>() + (i * queries * classes),
                                   tensors[1].const_data_ptr<float>() + (i * queries * 4),
                                   tensors[2].const_data_ptr<int64_t>() + (i * pairs),
                                   tensors[3].const_data_ptr<int64_t>() + (i % images * pairs),
                                   tensors[4].const_data_ptr<float>() + (i % images * pairs * 4)},
           i);
    }
  });
}

void check_pairs(const quality_kernel::Problem& problem) {
  for (int64_t i = 0; i < problem.pairs; ++i) {
    const int64_t label = problem.wanted_label[i];
    TORCH_CHECK_VALUE(
        problem.query[i] < 0 || (problem.query[i] < problem.queries && label >= 0 && label < problem.classes),
        "expected a label from 0 to ", problem.classes - 1, " and a query below ", problem.queries, ", found ", label,
        " and ", problem.query[i]);
  }
}

struct LayerLosses : torch::autograd::Function<LayerLosses> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& logits, const at::Tensor& boxes,
                            const Pairing* pairing, const LabelLoss* label) {
    const variable_list tensors = {logits, boxes, pairing->query.contiguous(), pairing->labels.contiguous(),
                                   pairing->boxes.contiguous()};
    const at::Tensor sums = logits.new_empty({logits.size(0) * logits.size(1), quality_kernel::kTerms});
    for_each_layer_and_image(tensors, *label, [&](const auto& problem, int64_t i) {
      check_pairs(problem);
      forward_cpu(problem, sums.data_ptr<float>() + (i * quality_kernel::kTerms));
    });
    context->save_for_backward(tensors);
    context->saved_data["label"] = std::vector<double>{label->alpha, label->gamma, label->power};
    context->saved_data["weighs"] = label->weighs_by_quality;
    return sums.sum(0);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("layer_losses");
    const variable_list saved = context->get_saved_variables();
    const auto number = [&](size_t i) {
      return static_cast<float>(context->saved_data["label"].toDoubleList().get(i));
    };
    const at::Tensor factors = grads[0].contiguous();
    variable_list found = {at::empty_like(saved[0]), at::empty_like(saved[1]), {}, {}};
    for_each_layer_and_image(saved, {number(0), number(1), number(2), context->saved_data["weighs"].toBool()},
                             [&](const auto& problem, int64_t i) {
                               backward_cpu(problem, factors.const_data_ptr<float>(),
                                            found[0].data_ptr<float>() + (i * problem.queries * problem.classes),
                                            found[1].data_ptr<float>() + (i * problem.queries * 4));
                             });
    return found;
  }
};

}  // namespace

Pairing pairing_of(const Match& match, const Targets& targets) {
  const int64_t copies = match.query_of_target.size(-1) / std::max<int64_t>(targets.labels.size(1), 1);
  if (copies <= 1) return {match.query_of_target, targets.labels, targets.boxes.to(at::kFloat)};
  return {match.query_of_target, targets.labels.repeat({1, copies}),
          targets.boxes.to(at::kFloat).repeat({1, copies, 1})};
}

at::Tensor rows_of_pairs(const at::Tensor& values, const Pairing& pairing) {
  return values.gather(2, pairing.query.clamp_min(0).unsqueeze(-1).expand({-1, -1, -1, values.size(3)}));
}

at::Tensor wanted_boxes(const Pairing& pairing) {
  return at::where(pairing.query.ge(0).unsqueeze(-1), pairing.boxes, 0.5);
}

at::Tensor with_pairs_set(const at::Tensor& base, const Pairing& pairing, const at::Tensor& index,
                          const at::Tensor& values) {
  const int64_t spare = base.size(2);  // where the unmatched land
  return at::constant_pad_nd(base, {0, 1})
      .scatter_(2, at::where(pairing.query.ge(0), index, spare), values)
      .narrow(2, 0, spare);
}

at::Tensor layer_losses_reference(const Predictions& predictions, const Pairing& pairing, const LabelLoss& label) {
  const at::Tensor matched = pairing.query.ge(0);
  const at::Tensor boxes = rows_of_pairs(predictions.boxes, pairing);
  const at::Tensor wanted = wanted_boxes(pairing);
  const Overlap overlap = box_overlap(box_corners(boxes), box_corners(wanted));

  const at::Tensor logits = predictions.logits.flatten(2);
  const at::Tensor index = pairing.labels.add(pairing.query, predictions.logits.size(3));
  const at::Tensor quality = overlap.iou.detach().pow(label.power);
  const at::Tensor weights = with_pairs_set(logits.detach().sigmoid().pow_(label.gamma).mul_(label.alpha), pairing,
                                            index, label.weighs_by_quality ? quality : at::ones_like(quality));
  return at::stack(
      {at::binary_cross_entropy_with_logits(logits, with_pairs_set(at::zeros_like(logits), pairing, index, quality),
                                            weights, {}, at::Reduction::Sum),
       ((boxes - wanted).abs().sum(3) * matched).sum(), ((1 - overlap.giou) * matched).sum()});
}

at::Tensor layer_losses(const Predictions& predictions, const Pairing& pairing, const LabelLoss& label) {
  const at::IntArrayRef sizes = predictions.logits.sizes();
  const int64_t pairs = pairing.query.size(-1);
  TORCH_CHECK_VALUE(sizes.size() == 4 && predictions.boxes.sizes().equals({sizes[0], sizes[1], sizes[2], 4}) &&
                        pairing.query.sizes().equals({sizes[0], sizes[1], pairs}) &&
                        pairing.labels.sizes().equals({sizes[1], pairs}) &&
                        pairing.boxes.sizes().equals({sizes[1], pairs, 4}),
                    "expected logits [L, B, Q, C], boxes [L, B, Q, 4] and targets for B images; found ", sizes, ", ",
                    predictions.boxes.sizes(), " and ", pairing.boxes.sizes());
  if (!runs_on_cpu(Kernel::kQualityLoss, predictions.logits))
    return layer_losses_reference(predictions, pairing, label);
  return LayerLosses::apply(predictions.logits.contiguous(), predictions.boxes.contiguous(), &pairing, &label);
}

Losses named_layer_losses(const at::Tensor& sums, const at::Tensor& factor, const CostOptions& weights) {
  const std::vector<at::Tensor> terms = (sums * factor).unbind();
  Losses losses;
  losses.add("label", terms[quality_kernel::kLabel], weights.class_weight);
  losses.add("l1", terms[quality_kernel::kL1], weights.l1_weight);
  losses.add("giou", terms[quality_kernel::kGiou], weights.giou_weight);
  return losses;
}

}  // namespace detr
