#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>

#include "kernels/frozen_weights.h"
#include "kernels/fused_mlp/passes.h"
#include "kernels/parts.h"
#include "kernels/sizes.h"

namespace detr::mlp_kernel {
namespace {

// Each thread packs the weights for itself, which takes about as long as a few rows do.
constexpr int64_t kFewestRowsPerThread = 24;
constexpr int64_t kMultiplyAddsPerThread = 1 << 19;

float* floats_of(const at::Tensor& tensor) { return tensor.defined() ? tensor.data_ptr<float>() : nullptr; }

// For a layer's gradients, so that the next one's begin on a cache line.
int64_t room_for(const at::Tensor& weight) { return round_up(weight.numel() + weight.size(0), kMaxLanes); }

Mlp arguments_of(const Pass& pass) {
  Mlp mlp{.count = static_cast<int>(pass.layers.size()), .input = floats_of(pass.input), .dropout = pass.dropout};
  for (int i = 0; i < mlp.count; ++i) {
    const auto& [weight, bias] = pass.layers[i];
    mlp.layers[i] = {weight.size(1), weight.size(0), floats_of(weight), floats_of(bias), floats_of(pass.outputs[i])};
  }
  return mlp;
}

int64_t parts_of(const Pass& pass) {
  const int64_t rows = pass.input.size(0);
  int64_t work = 0;
  for (const MlpLayer& layer : pass.layers) work += rows * layer.weight.numel();
  const int64_t threads = at::in_parallel_region() ? 1 : at::get_num_threads();
  return std::clamp<int64_t>(std::min(rows / kFewestRowsPerThread, work / kMultiplyAddsPerThread), 1, threads);
}

template <typename Work>
void for_each_part(int64_t parts, int64_t rows, const Work& work) {
  at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) work(part, rows * part / parts, rows * (part + 1) / parts);
  });
}

}  // namespace

at::Tensor packed_weight(const at::Tensor& weight) {
  at::Tensor packed = weight.new_empty({weight.size(1) * round_up(weight.size(0), 2 * kMaxLanes)});
  pack_cpu({weight.size(1), weight.size(0), floats_of(weight)}, floats_of(packed));
  return packed;
}

void forward_on_cpu(const Pass& pass) {
  Mlp mlp = arguments_of(pass);
  for (int i = 0; i < mlp.count; ++i) {
    const at::Tensor& weight = pass.layers[i].weight;
    mlp.layers[i].packed =
        floats_of(FrozenWeights::kept(weight, Derived::kPacked, [&] { return packed_weight(weight); }));
  }
  for_each_part(parts_of(pass), pass.input.size(0),
                [&](int64_t /*part*/, int64_t first, int64_t last) { forward_cpu(mlp, first, last); });
}

Gradients backward_on_cpu(const Pass& pass, const at::Tensor& result_grad, bool wants_input) {
  Gradients gradients{wants_input ? at::empty_like(pass.input) : at::Tensor()};
  Mlp mlp = arguments_of(pass);
  mlp.result_grad = floats_of(result_grad);
  mlp.input_grad = floats_of(gradients.input);

  // Each part sums all the parameters' gradients in a row of its own.
  int64_t size = 0;
  for (const MlpLayer& layer : pass.layers) size += room_for(layer.weight);
  const int64_t parts = parts_of(pass);
  const at::Tensor sums = at::empty({parts, size}, pass.input.options());
  for_each_part(parts, pass.input.size(0), [&](int64_t part, int64_t first, int64_t last) {
    Mlp own = mlp;
    float* next = floats_of(sums) + (part * size);
    for (int i = 0; i < own.count; ++i) {
      Layer& layer = own.layers[i];
      layer.weight_grad = next;
      layer.bias_grad = next + (layer.out * layer.in);
      next += room_for(pass.layers[i].weight);
    }
    backward_cpu(own, first, last);
  });
  const at::Tensor total = sum_into_first(sums);

  int64_t offset = 0;
  for (const auto& [weight, bias] : pass.layers) {
    gradients.layers.push_back({total.as_strided(weight.sizes(), {weight.size(1), 1}, offset),
                                total.as_strided({weight.size(0)}, {1}, offset + weight.numel())});
    offset += room_for(weight);
  }
  return gradients;
}

}  // namespace detr::mlp_kernel
