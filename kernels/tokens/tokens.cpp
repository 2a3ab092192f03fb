#include "kernels/tokens/tokens.h"

#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>

#include "kernels/apply.h"
#include "kernels/tokens/launch.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Calls work(image, its part of `given`, its part of the result), which is like `given` but for its channels.
template <typename Work>
at::Tensor map_images(const at::Tensor& given, int64_t channels, const Work& work) {
  const at::Tensor from = given.contiguous();
  at::DimVector sizes(from.sizes());
  sizes.back() = channels;
  at::Tensor to = from.new_empty(sizes);
  at::parallel_for(0, sizes[0], 1, [&](int64_t first, int64_t last) {
    for (int64_t i = first; i < last; ++i) {
      work(i, from.const_data_ptr<float>() + (i * from.numel() / sizes[0]), to.data_ptr<float>() + (i * to.stride(0)));
    }
  });
  return to;
}

struct NeighboursFunction : torch::autograd::Function<NeighboursFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& tokens, int64_t reach) {
    context->saved_data["reach"] = reach;
    const tokens_kernel::Line line{tokens.size(1), tokens.size(2), reach};
    return map_images(tokens, 3 * line.channels,
                      [&](int64_t, const float* from, float* to) { gather_neighbours_cpu(line, from, to); });
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("with_neighbours");
    const tokens_kernel::Line line{grads[0].size(1), grads[0].size(2) / 3, context->saved_data["reach"].toInt()};
    return {map_images(grads[0], line.channels,
                       [&](int64_t, const float* from, float* to) { neighbours_backward_cpu(line, from, to); }),
            {}};
  }
};

tokens_kernel::Grid grid_of(const at::Tensor& real, int64_t channels, int64_t image) {
  return {real.size(1), real.size(2), channels, real.const_data_ptr<float>() + (image * real.size(1) * real.size(2))};
}

struct SurroundingsFunction : torch::autograd::Function<SurroundingsFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& cells, const at::Tensor& real) {
    context->save_for_backward({real});
    return map_images(cells, tokens_kernel::kSurroundings * cells.size(3),
                      [&](int64_t image, const float* from, float* to) {
                        gather_surroundings_cpu(grid_of(real, cells.size(3), image), from, to);
                      });
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("with_surroundings");
    const at::Tensor real = context->get_saved_variables()[0];
    const int64_t channels = grads[0].size(3) / tokens_kernel::kSurroundings;
    return {map_images(grads[0], channels,
                       [&](int64_t image, const float* from, float* to) {
                         surroundings_backward_cpu(grid_of(real, channels, image), from, to);
                       }),
            {}};
  }
};

}  // namespace

at::Tensor with_neighbours(const at::Tensor& tokens, int64_t reach) {
  TORCH_CHECK_VALUE(tokens.dim() == 3, "with_neighbours: expected [B, N, C], found ", tokens.sizes());
  if (runs_on_cpu(Kernel::kTokens, tokens)) return apply_function<NeighboursFunction>(tokens, reach);
  const at::Tensor padded = at::constant_pad_nd(tokens, {0, 0, reach, reach});
  return at::cat({padded.narrow(1, 0, tokens.size(1)), tokens, padded.narrow(1, 2 * reach, tokens.size(1))}, -1);
}

at::Tensor with_surroundings(const at::Tensor& cells, const at::Tensor& real) {
  TORCH_CHECK_VALUE(cells.dim() == 4 && real.sizes().equals({cells.size(0), cells.size(1), cells.size(2), 1}),
                    "with_surroundings: expected [B, rows, columns, C] and [B, rows, columns, 1], found ",
                    cells.sizes(), " and ", real.sizes());
  if (runs_on_cpu(Kernel::kTokens, cells)) return apply_function<SurroundingsFunction>(cells, real.contiguous());
  const at::Tensor x = cells * real;
  const auto mean = [&](int64_t axis) { return (x.sum(axis, true) / real.sum(axis, true).clamp_min(1)).expand_as(x); };
  const auto moved = [&](int64_t down, int64_t across) {
    return at::constant_pad_nd(x, {0, 0, across, -across, down, -down});
  };
  return at::cat({x, moved(1, 0), moved(-1, 0), moved(0, 1), moved(0, -1), mean(1), mean(2)}, -1);
}

}  // namespace detr
