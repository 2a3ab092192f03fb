// The layout model of docs/layout.md.
#include "detr/config/defaults.h"
#include "detr/models/architectures.h"
#include "detr/models/layers/dense.h"
#include "detr/models/layers/graph_network.h"
#include "kernels/neighbour_attention/neighbour_attention.h"
#include "kernels/sparse_linear/sparse_linear.h"
#include "predict/card.h"

namespace detr {
namespace {

constexpr int kNeighbourHeadWidth = 16;
constexpr int64_t kRelationWidth = 64;

// The layers take turns with these, which costs less than an embedding of the edges for each.
constexpr int kRelationSets = 2;

struct NeighbourLayer {
  NeighbourLayer(Scope scope, int64_t width)
      : before_attention(scope / "attention_norm", width),
        projection(scope / "projection", width, 3 * width),
        output(scope / "output", width, width),
        before_mlp(scope / "mlp_norm", width),
        mlp(scope / "mlp", {width, 2 * width, width}) {}

  TokenNorm before_attention;
  Dense projection, output;
  TokenNorm before_mlp;
  Perceptron mlp;
};

class LayoutNetwork final : public GraphNetwork {
 public:
  LayoutNetwork(int64_t width, int layers)
      : tokens_(Scope(*this).parameter("tokens", at::randn({kTokenKinds, width}) * 0.05)),
        nodes_(Scope(*this) / "nodes", {kNodeFeatures, 2 * width, width}),
        edges_(Scope(*this) / "edges", kPairFeatures, kRelationWidth),
        norm_(Scope(*this) / "norm", width),
        node_head_(Scope(*this) / "node_head", {width, kRelationWidth, kNodeQuestions}),
        first_(Scope(*this) / "first", width, kRelationWidth),
        second_(Scope(*this) / "second", width, kRelationWidth),
        pair_(Scope(*this) / "pair", kPairFeatures, kRelationWidth),
        pair_head_(Scope(*this) / "pair_head", {kRelationWidth, kRelationWidth, kPairQuestions}) {
    for (int i = 0; i < kRelationSets; ++i)
      relations_.emplace_back(Scope(*this) / "relations" / i, kRelationWidth, 2 * kNeighbourHeadWidth);
    for (int i = 0; i < layers; ++i) layers_.emplace_back(Scope(*this) / "layers" / i, width);
    for (Dense* reads_features : {&edges_, &pair_, &relations_.front(), &relations_.back()})
      reads_features->weight.detach().mul_(3);
  }

  std::vector<Predictions> forward(const Inputs& /*inputs*/) override { throw Error(kLayoutTakesNoPicture); }

  [[nodiscard]] at::Tensor encode(const GraphTensors& graph) const override {
    const at::Tensor columns = graph.tokens.flatten();
    const at::Tensor rows = at::arange(columns.size(0)).floor_divide_(kTokensANode);
    const at::Tensor tokens =
        at::_sparse_coo_tensor_unsafe(at::stack({rows, columns}), at::ones(columns.size(0)),
                                      {graph.tokens.size(0), kTokenKinds}, at::TensorOptions(at::kSparse));
    at::Tensor nodes = nodes_(graph.features) + sparse_linear(tokens, tokens_);
    const at::Tensor edges = edges_(graph.edges.features).relu();
    const std::array<at::Tensor, kRelationSets> relations = {relations_[0](edges), relations_[1](edges)};
    for (size_t i = 0; i < layers_.size(); ++i) {
      const NeighbourLayer& layer = layers_[i];
      const at::Tensor projected = layer.projection(layer.before_attention(nodes));
      nodes = nodes + layer.output(neighbour_attention(projected, relations.at(i % kRelationSets), graph.edges.first,
                                                       graph.edges.second));
      nodes = nodes + layer.mlp(layer.before_mlp(nodes));
    }
    return norm_(nodes);
  }

  [[nodiscard]] int64_t encoded_width() const override { return tokens_.size(1); }

  [[nodiscard]] at::Tensor node_logits(const at::Tensor& encoded) const override { return node_head_(encoded); }

  [[nodiscard]] at::Tensor pair_logits(const at::Tensor& encoded, const PairTensors& pairs) const override {
    return pair_head_((pair_(pairs.features) + first_(encoded).index_select(0, pairs.first) +
                       second_(encoded).index_select(0, pairs.second))
                          .relu());
  }

  [[nodiscard]] Losses losses(const GraphLesson& lesson) const override {
    constexpr double kUsualPhrases = 100;
    const auto by_question = [](const at::Tensor& logits, const std::vector<float>& answers) {
      const at::Tensor wanted = as_rows(answers, logits.size(1));
      return at::binary_cross_entropy_with_logits(logits, wanted.clamp_min(0), wanted.ge(0).to(at::kFloat), {},
                                                  at::Reduction::None)
                 .sum(0) /
             kUsualPhrases;
    };
    const at::Tensor encoded = encode(viewed(lesson.graph));
    const at::Tensor nodes = by_question(node_logits(encoded), lesson.node_answers);
    const at::Tensor pairs = lesson.pairs.size() > 0
                                 ? by_question(pair_logits(encoded, viewed(lesson.pairs)), lesson.pair_answers)
                                 : at::zeros({kPairQuestions});
    Losses losses;
    losses.add("inside", nodes[kIsInTable], 1.5);
    losses.add("span", nodes[kSpansColumns] + nodes[kSpansRows], 3);
    losses.add("header", nodes[kIsHeader], 0.3);
    losses.add("table", pairs[kShareATable], 0.7);
    losses.add("row", pairs[kShareARow]);
    losses.add("column", pairs[kShareAColumn]);
    return losses;
  }

 private:
  at::Tensor tokens_;
  Perceptron nodes_;
  Dense edges_;
  std::vector<Dense> relations_;
  std::vector<NeighbourLayer> layers_;
  TokenNorm norm_;
  Perceptron node_head_;
  Dense first_, second_, pair_;
  Perceptron pair_head_;
};

int layout_width(const Settings& model) {
  return model.integer("width", 2 * kNeighbourHeadWidth, 512, kNeighbourHeadWidth);
}
int layout_layers(const Settings& model) { return model.integer("layers", 1, 24); }

}  // namespace

Architecture layout_architecture() {
  return {.name = kLayoutArchitecture,
          .images = ImageKind::kGrey,
          .defaults = std::string(builtin_recipes().at(kLayoutArchitecture)),
          .describe =
              [](const Settings& model) {
                std::ignore = layout_width(model) + layout_layers(model);  // checks them
                return Traits{.class_cost = ClassCost::kFocal, .threshold = 0.01, .sized_by_init = true};
              },
          .network =
              [](const Settings& model, int64_t /*logits*/) {
                return std::make_shared<LayoutNetwork>(layout_width(model), layout_layers(model));
              }};
}

}  // namespace detr
