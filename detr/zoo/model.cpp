#include "detr/zoo/model.h"

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "detr/zoo/forward.h"
#include "detr/zoo/stored_model.h"
#include "kernels/frozen_weights.h"
#include "predict/detections.h"

namespace detr {
namespace {

const ModelCard& card_of(const Checkpoint& stored) {
  if (stored.card) return *stored.card;
  throw InputError("{}: this is an ImageNet backbone, which detects nothing.\nGive it to `detr train --init`.",
                   stored.file.string());
}

std::shared_ptr<Network> make_network(const ModelCard& card) {
  const ModelOptions& model = card.model;
  std::shared_ptr<Network> network =
      model.architecture->network(model.settings, model.logits_for(std::ssize(card.classes)));
  if (network && !network->parameters().empty()) return network;
  throw InputError(
      "the model \"{}\" has no parameters.\nUse register_module or register_parameter for each of its parts.",
      model.architecture->name);
}

std::span<const float> floats_in(const at::Tensor& dense) {
  return {dense.const_data_ptr<float>(), static_cast<size_t>(dense.numel())};
}

std::vector<Detection> in_pixels(const Answer& answer, const Card& card, const PageInput& page) {
  const auto scores = answer.scores.accessor<double, 1>();
  const auto labels = answer.labels.accessor<int64_t, 1>();
  std::vector<Detection> found;
  for (int64_t i = 0; i < scores.size(0); ++i) {
    add_detection(found, floats_in(answer.boxes).subspan(4 * i).first<4>(), scores[i], static_cast<int>(labels[i]),
                  card, page.page_width, page.page_height);
  }
  return found;
}

}  // namespace

Model::Model(ModelCard card, std::optional<uint64_t> seed, std::string device)
    : card_(std::move(card)), device_(std::move(device)) {
  if (seed) at::manual_seed(*seed);
  network_ = make_network(card_);
  network_->to(at::Device(device_));
  network_->fold_constants();
  network_->eval();
}

Model::Model(const Checkpoint& stored, std::string device) : Model(card_of(stored), std::nullopt, std::move(device)) {
  set_trained_on(stored.trained_on);
  copy_all(stored, network_->state());
  network_->fold_constants();
}

Model Model::load(const fs::path& path, const std::string& device) { return {read_checkpoint(path), device}; }

void Model::save_trained_on(const fs::path& folder) const {
  if (trained_on().empty()) {
    remove_file(folder / kTrainedOnFile);
  } else {
    write_file(folder / kTrainedOnFile, trained_on(), /*durable=*/true);
  }
}

void Model::save(const fs::path& folder) const {
  save_trained_on(folder);
  write_safetensors(folder / kWeightsFile, network_->state());
  write_file(folder / kCardFile, json_text(to_json(card_), 2) + '\n', /*durable=*/true);
}

std::vector<Detection> Model::detect(const InputImage& input, int width, int height, const WordBatch& words) const {
  const PageInput page{input, width, height};
  return detect({&page, 1}, words)[0];
}

std::vector<std::vector<Detection>> Model::detect(std::span<const PageInput> pages, const WordBatch& words) const {
  const c10::InferenceMode no_gradients;
  const FrozenWeights::Use use(frozen_.get());
  const bool grey = card_.model.architecture->images == ImageKind::kGrey;
  const at::Tensor images =
      at::empty({std::ssize(pages), pages[0].image.height, pages[0].image.width, grey ? 1 : 3}, at::kByte).squeeze(-1);
  for (int64_t i = 0; i < std::ssize(pages); ++i) {
    std::copy_n(pages[i].image.pixels, images.stride(0), images.data_ptr<uint8_t>() + (i * images.stride(0)));
  }
  // Otherwise an image could get more queries for its neighbours' sake. A GPU's are the same for one image as for many.
  const bool fixed_shapes = pages.size() > 1 || device_ != "cpu";
  const std::vector<Predictions> sets = run_network(
      *network_, card_, {.images = images.to(at::Device(device_)), .words = &words, .fixed_shapes = fixed_shapes});
  if (card_.model.architecture->postprocess) return {in_pixels(own_answer(sets, card_), card_, pages[0])};
  const Outputs outputs = last_outputs(sets, card_.fields);
  std::vector<std::vector<Detection>> found;
  for (const PageInput& page : pages) {
    const int64_t i = std::ssize(found);
    std::vector<FieldValues> fields;
    for (const std::string& name : card_.fields) {
      const at::Tensor own = outputs.extras.at(name)[i];
      fields.push_back(own.dim() == 3 ? FieldValues{floats_in(own), own.size(1), own.size(2)}
                                      : FieldValues{floats_in(own)});
    }
    found.push_back(detections_of(floats_in(outputs.logits[i].contiguous()), floats_in(outputs.boxes[i].contiguous()),
                                  card_, page.page_width, page.page_height, fields));
  }
  return found;
}

Model Model::frozen() const {
  Model copy = *this;
  if (!frozen_ && device_ == "cpu") copy.frozen_ = std::make_shared<FrozenWeights>(network_->parameters());
  return copy;
}

bool Model::has_backbone() const {
  const std::string& prefix = card_.model.architecture->backbone_prefix;
  const auto in_backbone = [&](const std::string& name) { return name.starts_with(prefix); };
  return !prefix.empty() && std::ranges::any_of(network_->named_parameters().keys(), in_backbone);
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const at::Tensor& parameter : network_->parameters()) count += parameter.numel();
  return count;
}

}  // namespace detr
