// An exponential moving average (EMA) of the weights, which is what is scored and saved.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace detr {

class Ema {
 public:
  // It reaches back over about `span` of the updates so far, and so fits a run of any length. The weights that there
  // are now keep `init_share` of it for good. With both 0 there is none.
  Ema(const std::vector<at::Tensor>& buffers, double span, double init_share) : span_(span), init_share_(init_share) {
    if (span == 0 && init_share == 0) return;
    for (const at::Tensor& buffer : buffers)
      pairs_.push_back({buffer, buffer.clone(), init_share > 0 ? buffer.clone() : at::Tensor()});
  }

  // `updates` counts this one, unless it was `skipped`.
  void follow(const at::Tensor& updates, const at::Tensor& skipped) const {
    if (pairs_.empty()) return;
    const at::Tensor weight = updates.mul(span_).add_(1 - span_).reciprocal_().masked_fill_(skipped, 0);
    for (const Pair& pair : pairs_)
      pair.average.lerp_(pair.init.defined() ? pair.own.lerp(pair.init, init_share_) : pair.own, weight);
  }

  // Puts the average in the weights' place, or back.
  void swap() const {
    for (const Pair& pair : pairs_) {
      const at::Tensor own = pair.own.clone();
      pair.own.copy_(pair.average);
      pair.average.copy_(own);
    }
  }

  struct Pair {
    at::Tensor own, average, init;
  };
  [[nodiscard]] const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  double span_, init_share_;
  std::vector<Pair> pairs_;
};

}  // namespace detr
