#include "detr/models/hybrid/denoising.h"

#include "detr/models/hybrid/attention_layers.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// A near copy's edges move by up to half its size, and a far one's by a half to the whole.
at::Tensor with_moved_edges(const at::Tensor& boxes, const at::Tensor& far, double noise) {
  const at::Tensor direction = (at::randint_like(boxes, 0, 2) * 2) - 1;
  const at::Tensor distance = at::rand_like(boxes) + far.unsqueeze(1);
  const at::Tensor reach = boxes.slice(2, 2).repeat({1, 1, 2}) * (noise / 2);
  const auto corners = (box_corners(boxes) + (direction * distance * reach)).clamp(0, 1).chunk(2, 2);
  return at::cat({(corners[0] + corners[1]) / 2, corners[1] - corners[0]}, 2);
}

}  // namespace

NoisyQueries noisy_queries(const Targets& targets, int64_t classes, const DenoisingOptions& options,
                           bool fixed_shapes) {
  const at::Tensor fullest = targets.counts.max();
  const at::Tensor most = fullest.clamp_min(1);
  const at::Tensor copies = at::full_like(most, options.queries).div(most, "floor").clamp_min(1);
  const at::Tensor used = 2 * fullest * copies;
  const int64_t slots = fixed_shapes ? 2 * std::max<int64_t>(options.queries, targets.labels.size(1))
                                     : std::max<int64_t>(used.item<int64_t>(), 1);
  const at::Tensor slot = at::arange(slots, most.options());
  const at::Tensor target = slot.remainder(most);
  const at::Tensor far = slot.remainder(2 * most).ge(most);
  const at::Tensor live = slot.lt(used);
  const at::Tensor real = live & target.lt(targets.counts.unsqueeze(1));
  const at::Tensor labels = at::where(real, targets.labels.index_select(1, target), classes);
  const at::Tensor boxes = at::where(real.unsqueeze(2), targets.boxes.to(at::kFloat).index_select(1, target), 0);

  NoisyQueries noisy{labels,
                     boxes,
                     (slot.div(2 * most, "floor") + 1).to(at::kFloat).masked_fill_(~live, -1),
                     {{"query", at::where(real & ~far, slot, -1)},
                      {"labels", labels},
                      {"wanted", boxes},
                      {"live", live},
                      {"copies", copies}}};
  if (options.label_noise > 0) {
    const at::Tensor changed = at::rand_like(labels, at::kFloat).lt(options.label_noise / 2);
    noisy.labels = at::where(changed & real, at::randint_like(labels, 0, classes), labels);
  }
  if (options.box_noise > 0) noisy.boxes = with_moved_edges(boxes, far, options.box_noise);
  noisy.boxes = logits_of_shares(noisy.boxes).sigmoid();
  return noisy;
}

}  // namespace detr
