// DINOv2 (Oquab et al., 2024): a vision transformer whose features suit most photographs as they are.
#pragma once

#include "detr/custom.h"
#include "detr/models/layers/dense.h"

namespace detr {

struct DinoOptions {
  int width, layers;
  std::vector<int64_t> taps;  // the layers whose tokens are used, from 1
};

class DinoV2 final : public torch::nn::Module {
 public:
  static constexpr int64_t kPatch = 14;
  static constexpr int64_t kHeadWidth = 64;

  explicit DinoV2(const DinoOptions& options);

  // From normalised pixels whose sides are multiples of kPatch, to the taps' maps side by side.
  [[nodiscard]] at::Tensor forward(const at::Tensor& pixels) const;

  [[nodiscard]] int64_t channels() const { return options_.width * std::ssize(options_.taps); }
  [[nodiscard]] bool is_frozen() const { return !class_token_.requires_grad(); }

 private:
  struct Layer {
    TokenNorm attention_norm;
    Dense query, key, value, out;
    at::Tensor attention_scale;
    TokenNorm feed_forward_norm;
    Dense widen, narrow;
    at::Tensor feed_forward_scale;
  };

  [[nodiscard]] at::Tensor positions(int64_t rows, int64_t columns) const;

  DinoOptions options_;
  at::Tensor class_token_, positions_, patch_weight_, patch_bias_;
  std::vector<Layer> layers_;
  TokenNorm last_norm_;
};

}  // namespace detr
