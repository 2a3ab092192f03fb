// DINOv2 (Oquab et al., 2024): a vision transformer whose features suit most photographs as they are.
#pragma once

#include <mutex>

#include "detr/architecture.h"
#include "detr/custom.h"
#include "detr/models/layers/attention.h"
#include "kernels/int8_encoder/launch.h"

namespace detr {

struct DinoOptions {
  int width, layers;
  std::vector<int64_t> taps;  // the layers whose tokens are used, from 1
  // RF-DETR changes the rest.
  int64_t patch = 14;
  int64_t stored_side = 37;  // of the grid of positions
  // Tokens attend within so many windows a side, which must divide the patches. The layer after a tap sees them all.
  int64_t windows = 1;
  bool antialiases = false;  // the positions, where it resizes them
  bool sliced = false;       // as in Perceptron
};

// As --init names the one of that width, or empty.
std::string published_dino(int width);

// A published DINOv2's patch filters and positions, resized for a model `own` that has others. Both have "backbone."
// before their names.
void fit_published_dino(NamedTensors& published, const NamedTensors& own);

class DinoV2 final : public BackboneModule {
 public:
  static constexpr int64_t kPatch = 14;
  static constexpr int64_t kHeadWidth = 64;

  explicit DinoV2(const DinoOptions& options);

  // To the taps' maps side by side. Pixels past the last whole patch are not seen.
  at::Tensor forward(const at::Tensor& pixels) override;

  // Nearly the same for one image, without windows or gradients, and several times as fast. Only where runs_in_int8.
  // The weights must not change until fold_constants.
  at::Tensor forward_in_int8(const at::Tensor& pixels);
  static bool runs_in_int8(const at::Tensor& pixels);
  void fold_constants() override;

  [[nodiscard]] int64_t channels() const override { return options_.width * std::ssize(options_.taps); }
  [[nodiscard]] bool capturable() const override { return true; }
  [[nodiscard]] bool is_frozen() const { return !class_token_.requires_grad(); }

 private:
  struct Layer {
    TokenNorm attention_norm;
    Attention attention;
    at::Tensor attention_scale;
    TokenNorm feed_forward_norm;
    Perceptron feed_forward;
    at::Tensor feed_forward_scale;
  };

  [[nodiscard]] at::Tensor positions(int64_t rows, int64_t columns) const;
  [[nodiscard]] at::Tensor first_tokens(const at::Tensor& patches, const at::Tensor& positions) const;
  static int8_kernel::Layer in_int8(const Layer& layer);

  DinoOptions options_;
  at::Tensor class_token_, positions_, patch_weight_, patch_bias_;
  std::vector<Layer> layers_;
  TokenNorm last_norm_;

  // Made when int8 is first used.
  std::mutex mutex_;
  std::vector<int8_kernel::Layer> int8_layers_;
  std::map<std::pair<int64_t, int64_t>, at::Tensor> positions_by_grid_;
};

}  // namespace detr
