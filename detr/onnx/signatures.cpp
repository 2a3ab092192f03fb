#include "detr/onnx/signatures.h"

#include <opencv2/imgproc.hpp>

#include "data/words/features.h"
#include "detr/models/layers/graph_network.h"
#include "detr/zoo/forward.h"

namespace detr::onnx {
namespace {

constexpr size_t kCheckedExamples = 2;
constexpr double kMostPixelsApart = 0.05;
constexpr double kMostScoresApart = 1e-3;

// So that no size follows from another by chance, however it is rounded.
constexpr std::array<int, kExamples + kCheckedExamples> kBatches = {2, 3, 2, 2, 1, 3};
constexpr std::array<std::array<double, 2>, kExamples + kCheckedExamples> kSides = {
    {{0.583, 0.775}, {0.722, 0.536}, {0.468, 0.965}, {0.875, 0.668}, {0.993, 0.818}, {0.654, 0.911}}};

cv::Size example_size(const Card& card, size_t example) {
  const auto shares_of = [&](double height, double width, int step) {
    return cv::Size(step * cvRound(kSides.at(example)[1] * width / step),
                    step * cvRound(kSides.at(example)[0] * height / step));
  };
  if (const auto* scaling = std::get_if<TextScaling>(&card.preprocessing))
    return card.has_one_size() ? cv::Size(scaling->min_width, scaling->min_height) : shares_of(240, 560, kInputStep);
  const auto& resizing = std::get<Resizing>(card.preprocessing);
  if (card.has_one_size()) return {resizing.width, resizing.height};
  return resizing.pads() ? shares_of(resizing.height, resizing.width, 1) : shares_of(560, 560, 1);
}

// With some noise, so that no two parts of it score the same.
cv::Mat made_up_table(cv::Size size, int channels, cv::RNG& random, PageWords& page) {
  cv::Mat image(size, CV_8UC(channels));
  random.fill(image, cv::RNG::UNIFORM, 235, 256);
  page.frame = {0, 0, 1.0 * size.width, 1.0 * size.height};
  const int pitch = random.uniform(70, 100);
  for (int y = 12; y + 24 < size.height; y += 18) {
    cv::line(image, {10, y}, {size.width - 10, y}, cv::Scalar::all(0));
    for (int x = 14; x + 60 < size.width; x += pitch) {
      const std::string text = std::to_string(random.uniform(10, 10'000'000));
      cv::putText(image, text, {x, y + 13}, cv::FONT_HERSHEY_SIMPLEX, 0.35, cv::Scalar(20, 20, 120), 1, cv::LINE_AA);
      // Off the grid of pixels, or rounding would decide which tokens it covers.
      page.words.push_back({{x + 0.37, y + 4.37, 7.0 * static_cast<double>(text.size()), 10}, text});
    }
  }
  return image;
}

// A row for each query, in units of what two results may differ by.
at::Tensor in_tolerances(const Tensors& outputs, const Card& card, cv::Size size) {
  const at::Tensor scores = card.softmax ? outputs[0].softmax(2) : outputs[0].sigmoid();
  const at::Tensor pixels = outputs[1] * at::tensor({size.width, size.height, size.width, size.height});
  Tensors parts = {scores / kMostScoresApart, pixels / kMostPixelsApart};
  for (size_t i = 2; i < outputs.size(); ++i) {
    const at::Tensor& field = outputs[i];
    // Of a mask, how much of each row and each column is inside.
    parts.push_back(
        (field.dim() == 2 ? field.unsqueeze(2) : at::cat({field.sigmoid().mean(2), field.sigmoid().mean(3)}, 2)) /
        kMostScoresApart);
  }
  return at::cat(parts, 2).to(at::kDouble);
}

Tensors outputs_for(const Model& model, const at::Tensor& images, const Tensors& inputs) {
  Inputs given{.images = images, .exact = true};
  if (inputs.size() > 1) given.recorded_words = {inputs[1], inputs[2], inputs[3]};
  const Outputs outputs = last_outputs(run_network(model.network(), model.card(), given), model.card().fields);
  Tensors all = {outputs.logits, outputs.boxes};
  for (const std::string& name : model.card().fields) all.push_back(outputs.extras.at(name));
  return all;
}

OnnxTensor random_floats(at::IntArrayRef sizes, cv::RNG& random) {
  const auto values = std::make_shared<std::vector<float>>(c10::multiply_integers(sizes));
  random.fill(*values, cv::RNG::UNIFORM, 0, 1);
  return {sizes.vec(), std::span<const float>(*values), values};
}

// With `rising`, each number below the limit comes in its turn.
OnnxTensor random_indices(at::IntArrayRef sizes, int limit, cv::RNG& random, bool rising = false) {
  const auto values = std::make_shared<std::vector<int64_t>>(c10::multiply_integers(sizes));
  for (int64_t i = 0; int64_t& value : *values) value = rising ? i++ * limit / std::ssize(*values) : random(limit);
  return {sizes.vec(), std::span<const int64_t>(*values), values};
}

}  // namespace

at::Tensor tensor_of(const OnnxTensor& given) {
  return std::visit(
      [&](auto values) { return at::tensor(at::ArrayRef(values.data(), values.size())).view(given.sizes); },
      given.values);
}

Tensors tensors_of(const OnnxInputs& inputs) {
  Tensors tensors;
  for (const auto& input : inputs) tensors.push_back(tensor_of(input.second));
  return tensors;
}

Signature picture_signature(const Model& model, const OnnxCard& card, bool one_image) {
  const int channels = std::holds_alternative<TextScaling>(card.preprocessing) ? 1 : 3;
  Signature signature{.outputs = picture_outputs(card),
                      .axes = {
                          {"pixel_values", {"batch", "", "height", "width"}},
                          {"word_corners", {"batch", "words"}},
                          {"word_indices", {"", "entries"}},
                          {"word_values", {"entries"}},
                      }};
  for (const char* output : signature.outputs)
    signature.axes[output] = {"batch", "queries", "mask_height", "mask_width"};
  cv::RNG random;
  Tensors bytes;
  for (size_t i = 0; i < kBatches.size(); ++i) {
    const cv::Size size = example_size(card, i);
    std::vector<PageWords> pages(one_image ? 1 : kBatches.at(i));
    std::vector<cv::Mat> images;
    Tensors each;
    for (PageWords& page : pages) {
      images.push_back(made_up_table(size, channels, random, page));
      each.push_back(at::from_blob(images.back().data, {size.height, size.width, channels}, at::kByte).squeeze(2));
    }
    bytes.push_back(at::stack(each));
    signature.examples.push_back(
        picture_inputs(images, card, card.word_features > 0 ? encode_words(pages, card.word_features) : WordBatch()));
  }
  signature.forward = [model, channels](const Tensors& inputs) {
    return outputs_for(model, channels == 1 ? inputs[0].squeeze(1) : inputs[0].permute({0, 2, 3, 1}), inputs);
  };
  signature.share_agreeing = [model, bytes, examples = signature.examples](size_t example, const Tensors& found) {
    const cv::Size size = example_size(model.card(), example);
    const Tensors expected = outputs_for(model, bytes[example], tensors_of(examples[example]));
    // Queries that were chosen by their scores may come in another order.
    const at::Tensor apart =
        at::cdist(in_tolerances(expected, model.card(), size), in_tolerances(found, model.card(), size), INFINITY);
    return apart.amin(2).le(1).to(at::kDouble).mean().item<double>();
  };
  return signature;
}

Signature layout_signature(const Model& model, OnnxCard& card) {
  constexpr std::array<std::array<int, 4>, kExamples + kCheckedExamples> kCounts = {
      {{13, 101, 17, 59}, {29, 173, 7, 83}, {11, 139, 23, 31}, {19, 97, 37, 127}, {1, 1, 1, 1}, {150, 2400, 90, 700}}};
  const auto& network = dynamic_cast<const GraphNetwork&>(model.network());
  card.encoded_width = static_cast<int>(network.encoded_width());
  Signature signature{.outputs = {kLayoutOutputs.begin(), kLayoutOutputs.end()}};
  cv::RNG random;
  for (const auto& [nodes, edges, encoded, pairs] : kCounts) {
    signature.examples.push_back({{"node_features", random_floats({nodes, kNodeFeatures}, random)},
                                  {"node_tokens", random_indices({nodes, kTokensANode}, kTokenKinds, random)},
                                  {"edge_first", random_indices({edges}, nodes, random, /*rising=*/true)},
                                  {"edge_second", random_indices({edges}, nodes, random)},
                                  {"edge_features", random_floats({edges, kPairFeatures}, random)},
                                  {"pair_nodes", random_floats({encoded, card.encoded_width}, random)},
                                  {"pair_first", random_indices({pairs}, encoded, random)},
                                  {"pair_second", random_indices({pairs}, encoded, random)},
                                  {"pair_features", random_floats({pairs, kPairFeatures}, random)}});
  }
  for (const auto& input : signature.examples[0]) {
    const std::string name = input.first;
    signature.axes[name] = {name.substr(0, name.find('_')) + 's'};
  }
  signature.axes["pair_nodes"] = {"encoded_nodes"};
  signature.axes.insert({{"node_logits", {"nodes"}}, {"encoded", {"nodes"}}, {"pair_logits", {"pairs"}}});
  signature.forward = [&network](const Tensors& in) {
    const at::Tensor encoded = network.encode({in[0], in[1], {in[2], in[3], in[4]}});
    return Tensors{network.node_logits(encoded), encoded, network.pair_logits(in[5], {in[6], in[7], in[8]})};
  };
  signature.share_agreeing = [forward = signature.forward, examples = signature.examples](size_t example,
                                                                                          const Tensors& found) {
    const auto are_close = [](const at::Tensor& one, const at::Tensor& other) {
      return one.allclose(other, 1e-3, 1e-3);
    };
    return std::ranges::equal(forward(tensors_of(examples[example])), found, are_close) ? 1.0 : 0.0;
  };
  return signature;
}

}  // namespace detr::onnx
