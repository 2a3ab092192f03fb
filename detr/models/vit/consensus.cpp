#include "detr/models/vit/consensus.h"

#include "detr/models/hybrid/attention_layers.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

template <typename Read>
at::Tensor side_by_side(const std::vector<Predictions>& answers, const Read& read) {
  std::vector<at::Tensor> parts;
  parts.reserve(answers.size());
  for (const Predictions& answer : answers) parts.push_back(read(answer)[-1]);
  return at::cat(parts, 1);
}

}  // namespace

at::Tensor overlap_beyond(const at::Tensor& boxes, double iou) {
  const std::vector<at::Tensor> edges = box_corners(boxes).permute({2, 0, 1}).contiguous().unbind();
  const auto shared = [](const at::Tensor& low, const at::Tensor& high) {
    return high.unsqueeze(2).minimum(high.unsqueeze(1)).sub_(low.unsqueeze(2).maximum(low.unsqueeze(1))).clamp_min_(0);
  };
  const at::Tensor overlap = shared(edges[0], edges[2]).mul_(shared(edges[1], edges[3]));
  const at::Tensor area = (edges[2] - edges[0]) * (edges[3] - edges[1]);
  return overlap.sub_(area.unsqueeze(2) + area.unsqueeze(1), iou / (1 + iou));
}

Predictions consensus_of(const std::vector<Predictions>& answers, double iou) {
  constexpr double kLeast = 1e-7;
  const int64_t queries = answers[0].logits.size(2);
  const at::Tensor boxes = side_by_side(answers, std::mem_fn(&Predictions::boxes));
  const at::Tensor scores = side_by_side(answers, std::mem_fn(&Predictions::logits)).sigmoid().clamp_min(kLeast);
  const auto [best, best_class] = scores.topk(1, 2);
  const at::Tensor classes = scores.ge(best).to(at::kFloat);
  const at::Tensor overlaps = overlap_beyond(boxes, iou).gt(0).to(at::kFloat);
  // The row's score for the column's best class. A product would not do, since a GPU rounds its factors.
  const at::Tensor rival = scores.gather(2, best_class.mT().expand_as(overlaps));
  const at::Tensor support = rival.mT() * overlaps;
  const at::Tensor places = at::arange(scores.size(1), scores.options()).unsqueeze(1);

  at::Tensor score_sum = scores;
  at::Tensor weight = best;
  at::Tensor box_sum = boxes * best;
  for (int64_t first = 0; answers.size() > 1 && first < scores.size(1); first += queries) {
    const auto [most, partner] = support.narrow(2, first, queries).topk(1, 2);
    const at::Tensor backing = most * places.lt(first).logical_or(places.ge(first + queries)).to(at::kFloat);
    const at::Tensor rows = partner.squeeze(2) + first;
    score_sum = score_sum + (chosen_rows(scores, rows) * backing.gt(0).to(at::kFloat));
    box_sum = box_sum + (chosen_rows(boxes, rows) * backing);
    weight = weight + backing;
  }
  const at::Tensor lead = (overlaps * best.mT()) - rival;
  const at::Tensor beaten = lead.gt(0).logical_or(lead.ge(0).logical_and(places.gt(places.mT())));
  at::Tensor repeats = beaten.to(at::kFloat).bmm(classes);
  // A query that repeats in its best class does so in all.
  repeats = (repeats + (repeats * classes).amax(2, /*keepdim=*/true)).clamp_max(1);
  const at::Tensor logits =
      (score_sum / std::ssize(answers)).clamp_max(1 - kLeast).logit().add(repeats, kRepeatPenalty);
  const at::Tensor kept = std::get<1>(logits.amax(2).topk(queries, 1));
  Predictions joint{chosen_rows(logits, kept).unsqueeze(0), chosen_rows(box_sum / weight, kept).unsqueeze(0)};
  for (const auto& [name, first] : answers[0].extras) {
    const at::Tensor all = side_by_side(answers, [&key = name](const Predictions& one) { return one.extras.at(key); });
    joint.extras[name] = chosen_rows(all.flatten(2), kept).view(first.sizes());
  }
  return joint;
}

}  // namespace detr
