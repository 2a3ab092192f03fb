#include "detr/zoo/model.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/config/registry.h"
#include "detr/model/network.h"
#include "detr/zoo/stored_model.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

// The axial model's best pairs of query and class are kept: as many as there are queries, and at least this many.
constexpr int64_t kFewestDetections = 200;

const ModelCard& card_of(const Checkpoint& stored) {
  if (stored.card) return *stored.card;
  throw InputError("{}: this is an ImageNet backbone, which detects nothing.\nGive it to `detr train --init`.",
                   stored.file.string());
}

std::shared_ptr<Network> make_network(const ModelOptions& options, int64_t classes) {
  if (const auto* axial = std::get_if<AxialOptions>(&options)) return make_axial_network(*axial, classes);
  if (const auto* detr = std::get_if<DetrOptions>(&options)) return make_detr_network(*detr, classes);
  const auto& custom = std::get<CustomOptions>(options);
  return registered_models().find(custom.name)->make(custom, classes);
}

// For the first image, [Q, ...] on the host.
at::Tensor answer_of(const std::vector<Predictions>& sets, at::Tensor Predictions::* field) {
  std::vector<at::Tensor> parts;
  for (const Predictions& set : sets) {
    if (!set.first_guesses) parts.push_back((set.*field)[-1][0]);
  }
  return at::cat(parts).cpu().to(at::kDouble);
}

// Scores, best first, and for each the index of its query and class in `logits` [Q, C].
std::tuple<at::Tensor, at::Tensor> best_pairs(const at::Tensor& logits) {
  return logits.sigmoid().nan_to_num_(0).flatten().topk(
      std::min(logits.numel(), std::max(logits.size(0), kFewestDetections)));
}

// As DETR does: the best class of each query, other than "no object".
std::tuple<at::Tensor, at::Tensor> best_of_each_query(const at::Tensor& logits) {
  const auto [scores, classes] = logits.softmax(-1).nan_to_num_(0).slice(1, 0, -1).max(1);
  const auto [sorted, queries] = scores.sort(/*stable=*/true, 0, /*descending=*/true);
  return {sorted, classes.gather(0, queries).add(queries, logits.size(1))};
}

}  // namespace

Model::Model(ModelCard card, std::optional<uint64_t> seed, std::string device)
    : card_(std::move(card)), device_(std::move(device)) {
  if (seed) at::manual_seed(*seed);
  network_ = make_network(card_.model, std::ssize(card_.classes));
  network_->to(at::Device(device_));
  network_->fold_constants();
  network_->eval();
}

Model::Model(const Checkpoint& stored, std::string device) : Model(card_of(stored), std::nullopt, std::move(device)) {
  copy_all(stored, network_->state());
  network_->fold_constants();
}

Model Model::load(const fs::path& path, const std::string& device) { return {read_checkpoint(path), device}; }

void Model::save(const fs::path& folder) const {
  write_safetensors(folder / kWeightsFile, network_->state());
  write_file(folder / kCardFile, json_text(to_json(card_), 2) + '\n', /*durable=*/true);
}

std::vector<Detection> Model::detect(const InputImage& input, int width, int height, const WordBatch& words) const {
  const c10::InferenceMode no_gradients;
  const bool axial = is_axial(card_.model);
  const at::Tensor image = at::empty({1, input.height, input.width, axial ? 1 : 3}, at::kByte).squeeze(-1);
  std::copy_n(input.pixels, image.numel(), image.data_ptr<uint8_t>());
  const std::vector<Predictions> sets = network_->forward({.images = image.to(at::Device(device_)), .words = &words});

  const at::Tensor logits = answer_of(sets, &Predictions::logits);
  const auto [scores, pairs] = uses_softmax(card_.model) ? best_of_each_query(logits) : best_pairs(logits);
  const at::Tensor all_corners = box_corners(answer_of(sets, &Predictions::boxes)).nan_to_num_(0);
  if (axial) all_corners.clamp_(0, 1);  // the original lets DETR's boxes pass the image's edge

  const auto corners = all_corners.accessor<double, 2>();
  std::vector<Detection> detections;
  for (int64_t i = 0; i < pairs.size(0); ++i) {
    const int64_t pair = pairs.const_data_ptr<int64_t>()[i];
    const auto corner = corners[pair / logits.size(1)];
    const Box box{corner[0] * width, corner[1] * height, (corner[2] - corner[0]) * width,
                  (corner[3] - corner[1]) * height};
    if (box.w <= 0 || box.h <= 0) continue;
    detections.push_back({box, scores.const_data_ptr<double>()[i], static_cast<int>(pair % logits.size(1)), 0});
  }
  return detections;
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const at::Tensor& parameter : network_->parameters()) count += parameter.numel();
  return count;
}

}  // namespace detr
