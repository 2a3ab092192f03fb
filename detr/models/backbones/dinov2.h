// DINOv2 (Oquab et al., 2024): a vision transformer whose features suit most photographs as they are.
#pragma once

#include "detr/custom.h"
#include "detr/models/layers/attention.h"

namespace detr {

struct DinoOptions {
  int width, layers;
  std::vector<int64_t> taps;  // the layers whose tokens are used, from 1
};

class DinoV2 final : public BackboneModule {
 public:
  static constexpr int64_t kPatch = 14;
  static constexpr int64_t kHeadWidth = 64;

  explicit DinoV2(const DinoOptions& options);

  // To the taps' maps side by side. Pixels past the last whole patch are not seen.
  at::Tensor forward(const at::Tensor& pixels) override;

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

  DinoOptions options_;
  at::Tensor class_token_, positions_, patch_weight_, patch_bias_;
  std::vector<Layer> layers_;
  TokenNorm last_norm_;
};

}  // namespace detr
