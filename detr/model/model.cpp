#include "detr/model/model.h"

#include <fmt/ranges.h>

#include "data/base/messages.h"
#include "detr/model/network.h"
#include "detr/weights/safetensors.h"
#include "matcher/boxes.h"

namespace detr {
namespace {

constexpr const char* kCardFile = "config.json";
constexpr const char* kWeightsFile = "model.safetensors";

// The best pairs of query and class are kept: as many as there are queries, and at least this many.
constexpr int64_t kFewestDetections = 200;

NamedTensors state_of(const Network& network) {
  NamedTensors state;
  for (const auto& item : network.named_parameters()) state[item.key()] = item.value();
  for (const auto& item : network.named_buffers()) state[item.key()] = item.value();
  return state;
}

void load_weights(const fs::path& file, Network& network) {
  constexpr size_t kShown = 8;
  NamedTensors stored = read_safetensors(file);
  std::vector<std::string> faults;
  for (const auto& [name, tensor] : state_of(network)) {
    const auto entry = stored.extract(name);
    if (!entry) {
      faults.push_back(name + " is missing");
    } else if (entry.mapped().sizes() != tensor.sizes()) {
      faults.push_back(c10::str(name, " is ", entry.mapped().sizes(), ", not ", tensor.sizes()));
    } else if (!entry.mapped().isfinite().all().item<bool>()) {
      faults.push_back(name + " holds NaN or infinity");
    } else {
      tensor.detach().copy_(entry.mapped());
    }
  }
  for (const auto& [name, tensor] : stored) faults.push_back(name + " has no place in the model");
  if (faults.empty()) return;
  const size_t count = faults.size();
  faults.resize(std::min(count, kShown));
  throw InputError("{}: {} tensors do not fit the model of {}:\n{}\nRestore both files from the same run.",
                   file.string(), count, kCardFile, fmt::join(faults, "\n"));
}

}  // namespace

Model::Model(ModelCard card, uint64_t seed, std::string device) : card_(std::move(card)), device_(std::move(device)) {
  at::manual_seed(seed);
  network_ = make_axial_network(card_.model, std::ssize(card_.classes));
  network_->to(at::Device(device_));
  network_->eval();
}

Model Model::load(const fs::path& path, const std::string& device) {
  const fs::path folder = is_file(path / "model" / kCardFile) ? path / "model" : path;
  if (!is_file(folder / kCardFile)) {
    throw InputError("{}: {}.\nExpected a run of `detr train`, or a folder with {} and {}.", path.string(),
                     is_folder(path) ? "there is no model in this folder" : "there is no such folder", kCardFile,
                     kWeightsFile);
  }
  Model model(read_model_card(folder / kCardFile), 0, device);
  load_weights(folder / kWeightsFile, *model.network_);
  return model;
}

void Model::save(const fs::path& folder) const {
  write_safetensors(folder / kWeightsFile, state_of(*network_));
  write_model_card(folder / kCardFile, card_);
}

std::vector<Detection> Model::detect(const InputImage& input, int width, int height, const WordBatch& words) const {
  const c10::InferenceMode no_gradients;
  const at::Tensor image = at::empty({1, input.height, input.width}, at::kByte);
  std::copy_n(input.pixels, image.numel(), image.data_ptr<uint8_t>());
  const Predictions last = network_->forward(image.to(at::Device(device_)), words).back();

  const at::Tensor all_scores = last.logits[-1][0].cpu().to(at::kDouble).sigmoid().nan_to_num_(0);
  const at::Tensor all_corners = box_corners(last.boxes[-1][0].cpu().to(at::kDouble)).nan_to_num_(0).clamp_(0, 1);
  const int64_t classes = all_scores.size(1);
  const auto [best_scores, best_pairs] =
      all_scores.flatten().topk(std::min(all_scores.numel(), std::max(all_scores.size(0), kFewestDetections)));

  const auto corners = all_corners.accessor<double, 2>();
  std::vector<Detection> detections;
  for (int64_t i = 0; i < best_pairs.size(0); ++i) {
    const int64_t pair = best_pairs.const_data_ptr<int64_t>()[i];
    const auto corner = corners[pair / classes];
    const Box box{corner[0] * width, corner[1] * height, (corner[2] - corner[0]) * width,
                  (corner[3] - corner[1]) * height};
    if (box.w <= 0 || box.h <= 0) continue;
    detections.push_back({box, best_scores.const_data_ptr<double>()[i], static_cast<int>(pair % classes), 0});
  }
  return detections;
}

int64_t Model::parameter_count() const {
  int64_t count = 0;
  for (const at::Tensor& parameter : network_->parameters()) count += parameter.numel();
  return count;
}

}  // namespace detr
