// The full-size models against values from the original code.
#include <nlohmann/json.hpp>

#include "detr/network.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/model.h"
#include "detr/zoo/recipes.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

uint64_t crc32(const std::string& text) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : text) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ (0xedb88320U * (crc & 1U));
  }
  return ~crc;
}

// The reference's weights and images are this function of their names.
at::Tensor noise(const std::string& name, at::IntArrayRef sizes) {
  at::Tensor result = at::empty(sizes);
  uint64_t counter = (crc32(name) << 32U) + 0x9e3779b97f4a7c15U;
  for (float *value = result.data_ptr<float>(), *end = value + result.numel(); value < end; ++value) {
    uint64_t z = counter++;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    *value = (static_cast<float>((z ^ (z >> 31U)) >> 40U) * 0x1p-23F) - 1;
  }
  return result;
}

at::Tensor reference_weight(const std::string& name, at::IntArrayRef sizes) {
  const at::Tensor values = noise(name, sizes);
  if (name == "query_embed.weight") return 2 * values;
  if (sizes.size() == 1)
    return name.ends_with("weight") || name.ends_with("running_var") ? 1 + (values / 4) : values / 10;
  double gain = name.ends_with("multihead_attn.in_proj_weight") ? 2 : 1;
  if (name.ends_with("self_attn.out_proj.weight") || name.ends_with("linear2.weight")) gain = 0.3;
  return gain * values * std::sqrt(3 / static_cast<double>(values[0].numel()));
}

Inputs reference_inputs() {
  const at::Tensor images = at::zeros({2, 171, 220, 3});
  images[0].narrow(0, 0, 130).copy_(2 * noise("image0", {3, 130, 220}).permute({1, 2, 0}));
  images[1].narrow(1, 0, 150).copy_(2 * noise("image1", {3, 171, 150}).permute({1, 2, 0}));
  return {images, at::tensor({130L, 220L, 171L, 150L}).view({2, 2})};
}

Targets padded_targets(const Json& images) {
  Targets targets{at::zeros({2, 6}, at::kLong), at::zeros({2, 6, 4}), at::zeros({2}, at::kLong)};
  for (int i = 0; i < 2; ++i) {
    targets.counts[i].fill_(std::ssize(images[i]["labels"]));
    for (int t = 0; t < std::ssize(images[i]["labels"]); ++t) {
      targets.labels[i][t].fill_(images[i]["labels"][t].get<int>());
      targets.boxes[i][t].copy_(at::tensor(images[i]["boxes"][t].get<std::vector<float>>()));
    }
  }
  return targets;
}

class Reference : public testing::TestWithParam<std::pair<std::string, std::string>> {};

TEST_P(Reference, OutputsLossesAndGradientsAgree) {
  const fs::path file = shared_file("reference/" + GetParam().first + ".json");
  if (!is_file(file)) GTEST_SKIP() << "needs " << file;
  const Json expected = read_json_object(file);
  const Recipe recipe = load_recipe(GetParam().second, {"model.dropout=0"});
  const std::vector<std::string> classes(expected["config"]["num_classes"].get<size_t>());
  const Model model({recipe.model, recipe.preprocessing, numbered(classes)}, 0, "cpu");
  const NamedTensors state = model.network().state();
  ASSERT_EQ(state.size(), expected["shapes"].size());
  for (const auto& [name, shape] : expected["shapes"].items()) {
    ASSERT_EQ(state.at(name).sizes().vec(), shape.get<std::vector<int64_t>>()) << name;
    state.at(name).detach().copy_(reference_weight(name, state.at(name).sizes()));
  }
  model.network().fold_constants();

  Inputs inputs = reference_inputs();
  inputs.auxiliary = recipe.loss.auxiliary;
  const Predictions found = model.network().forward(inputs).at(0);
  const NamedTensors outputs = read_safetensors(shared_file("reference/" + GetParam().first + "_outputs.safetensors"));
  EXPECT_LT((found.logits[-1] - outputs.at("logits")).abs().max().item<double>(), 1e-4);
  EXPECT_LT((found.boxes[-1] - outputs.at("boxes")).abs().max().item<double>(), 1e-4);

  const Targets targets = padded_targets(expected["targets"]);
  const auto expect_near = [](const at::Tensor& value, const Json& wanted, const std::string& name) {
    // A few gradients are 0 but for rounding.
    EXPECT_NEAR(value.item<double>(), wanted.get<double>(), (1e-3 * wanted.get<double>()) + 1e-6) << name;
  };
  const int64_t layers = found.logits.size(0);
  ASSERT_EQ(3 * layers, std::ssize(expected["losses"]));
  for (int64_t i = 0; i < layers; ++i) {
    const Losses losses =
        set_loss({found.logits.narrow(0, i, 1), found.boxes.narrow(0, i, 1)}, targets, recipe.loss, counts_of(targets));
    const std::string layer = i + 1 < layers ? "_" + std::to_string(i) : "";
    for (const auto& [name, loss] : NamedTensors{{"loss_ce", losses.value("label")},
                                                 {"loss_bbox", losses.value("l1")},
                                                 {"loss_giou", losses.value("giou")}}) {
      expect_near(loss, expected["losses"][name + layer], name + layer);
    }
  }
  const at::Tensor total = set_loss(found, targets, recipe.loss, counts_of(targets)).total();
  expect_near(total, expected["total_loss"], "total");
  total.backward();
  for (const auto& [name, tensor] : state) {
    ASSERT_EQ(tensor.requires_grad(), expected["gradient_norms"].contains(name)) << name;
    if (tensor.requires_grad())
      expect_near(tensor.grad().to(at::kDouble).norm(), expected["gradient_norms"][name], name);
  }
}

INSTANTIATE_TEST_SUITE_P(Models, Reference,
                         testing::Values(std::pair{"tatr_r18", "tatr-structure"}, std::pair{"detr_r50", "detr-r50"}),
                         [](const auto& model) { return model.param.first; });

}  // namespace
}  // namespace detr::test
