// The axial model as a whole: it makes queries out of the encoder's tokens, and refines them in the decoder.
#include "detr/models/axial/network.h"

#include <numbers>

#include "detr/models/axial/cells.h"
#include "detr/models/axial/line_layers.h"
#include "detr/models/layers/pixels.h"

namespace detr {
namespace {

// Anchors: heights in input pixels, since text has a known size there; widths as shares of the image.
constexpr double kRowPixels = 16;
constexpr double kRowWidth = 0.9;
constexpr double kColumnWidth = 0.12;
constexpr double kColumnHeight = 0.8;

// Boxes [rows * columns, 4] of one size, centred on the cells of a grid.
at::Tensor anchors(int64_t rows, int64_t columns, double width, double height, const at::Tensor& like) {
  const at::Tensor x = centres(columns, like).expand({rows, columns});
  const at::Tensor y = centres(rows, like).unsqueeze(1).expand({rows, columns});
  return at::stack({x, y, at::full_like(x, width), at::full_like(x, height)}, -1).flatten(0, 1);
}

// From pinned memory the copy is queued, and the host goes on.
template <typename T>
at::Tensor queued_copy(const std::vector<T>& values, at::IntArrayRef sizes, at::Device device) {
  const at::Tensor host = at::empty(sizes, at::dtype<T>().pinned_memory(device.is_cuda()));
  std::ranges::copy(values, host.data_ptr<T>());
  return host.to(device, host.scalar_type(), /*non_blocking=*/true);
}

WordTensors words_of(const Inputs& inputs) {
  if (inputs.words == nullptr || inputs.words->max_words == 0) return inputs.recorded_words;
  const WordBatch& words = *inputs.words;
  const at::Device device = inputs.images.device();
  const int64_t entries = std::ssize(words.values);
  return {queued_copy(words.corners, {inputs.images.size(0), words.max_words, 4}, device),
          at::stack({queued_copy(words.rows, {entries}, device), queued_copy(words.columns, {entries}, device)}),
          queued_copy(words.values, {entries}, device)};
}

// Class scores, and a box relative to each token's anchor.
struct Proposer {
  Proposer(Scope scope, int64_t width, int64_t classes)
      : norm(scope / "norm", width),
        label(class_layer(scope / "label", width, classes)),
        box(two_layers(scope / "box", width, width, 4).ending_in_zeros()) {}

  Predictions operator()(const at::Tensor& tokens, const at::Tensor& anchor) const {
    const at::Tensor x = norm(tokens);
    const std::vector<at::Tensor> change = box(x).chunk(2, -1);
    const std::vector<at::Tensor> start = anchor.chunk(2, -1);
    const at::Tensor boxes =
        at::cat({start[0].addcmul(change[0], start[1], 0.5), start[1] * change[1].clamp(-4, 4).exp()}, -1);
    return {.logits = label(x).unsqueeze(0), .boxes = boxes.unsqueeze(0), .auxiliary = true};
  }

  TokenNorm norm;
  Dense label;
  Perceptron box;
};

class Axial final : public Network {
 public:
  Axial(const AxialOptions& options, int64_t classes)
      : options_(options),
        encoder_(make_axial_encoder(Scope(*this) / "encoder", options)),
        reference_embedding_(two_layers(Scope(*this) / "place", options.width, options.width, options.width)),
        proposer_(Scope(*this) / "proposer", options.width, classes) {
    for (int i = 0; i < options.decoder_layers; ++i)
      layers_.push_back(make_axial_decoder_layer(Scope(*this) / ("decoder" + std::to_string(i)), options, classes, i));
    if (options.cell_channels > 0) cells_ = make_axial_cells(Scope(*this) / "cells", options, classes);
  }

  std::vector<Predictions> forward(const Inputs& inputs) override {
    const at::Tensor& images = inputs.images;
    const at::Tensor ink = normalised_pixels(inputs, at::kFloat);
    const auto height = static_cast<double>(images.size(1));
    const Encoding encoding =
        encoder_(ink, options_.word_features > 0 ? words_of(inputs) : WordTensors(), inputs.precision);

    // Every row and column token is a query, so a larger table has more of them.
    const at::Tensor anchor_boxes = at::cat({anchors(encoding.rows.size(1), 1, kRowWidth, kRowPixels / height, ink),
                                             anchors(1, encoding.columns.size(1), kColumnWidth, kColumnHeight, ink)});
    const at::Tensor tokens = at::cat({encoding.rows, encoding.columns}, 1) + embed_reference(anchor_boxes);
    const Predictions proposals = proposer_(tokens, anchor_boxes);

    LineQueries queries{.content = tokens, .boxes = proposals.boxes.detach()[0]};
    std::vector<LineQueries> refined;
    for (const auto& layer : layers_) {
      queries = layer(queries, embed_reference(queries.boxes.detach()), encoding);
      refined.push_back(queries);
    }
    const auto stacked = [&](at::Tensor LineQueries::* field) {
      std::vector<at::Tensor> layers;
      layers.reserve(refined.size());
      for (const LineQueries& layer : refined) layers.push_back(layer.*field);
      return at::stack(layers);
    };
    const Predictions decoded{
        .logits = stacked(&LineQueries::logits),
        .boxes = stacked(&LineQueries::boxes),
        .extras = {{kXEdges, stacked(&LineQueries::x_edges)}, {kYEdges, stacked(&LineQueries::y_edges)}}};
    std::vector<Predictions> sets = {proposals, decoded};
    if (cells_) sets.push_back(cells_(queries, encoding, inputs.fixed_shapes));
    return sets;
  }

  [[nodiscard]] bool capturable() const override { return true; }

 private:
  // Sines of a reference box's four numbers, from half a turn across the image to 32 turns.
  at::Tensor embed_reference(const at::Tensor& boxes) {
    const at::Tensor angle =
        boxes.unsqueeze(-1) * (std::numbers::pi * at::logspace(0, 6, options_.width / 8, 2, boxes.options()));
    return reference_embedding_(at::cat({angle.sin(), angle.cos()}, -1).flatten(-2));
  }

  AxialOptions options_;
  AxialEncoder encoder_;
  Perceptron reference_embedding_;
  Proposer proposer_;
  std::vector<AxialDecoderLayer> layers_;
  AxialCells cells_;
};

}  // namespace

std::shared_ptr<Network> make_axial_network(const AxialOptions& options, int64_t classes) {
  return std::make_shared<Axial>(options, classes);
}

}  // namespace detr
