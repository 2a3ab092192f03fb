#include "kernels/max_pool_backward/relu_max_pool.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/DeviceGuard.h>

#include "kernels/apply.h"
#include "kernels/compare.h"
#include "kernels/max_pool_backward/launch.h"
#include "kernels/sizes.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr auto kChannelsLast = at::MemoryFormat::ChannelsLast;
constexpr int64_t kValuesPerTask = 1 << 14;
constexpr int64_t kLongestWindow = 1 << 20;

// A band of the gradient is cleared and then added to, so it should stay in cache in between.
constexpr int64_t kValuesPerBand = 1 << 16;

void check_arguments(const at::Tensor& input, const PoolOptions& options) {
  TORCH_CHECK_VALUE(input.dim() == 4, "relu_max_pool: expected input [B, C, H, W], found ", input.sizes());
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t window = options.window[axis];
    const int64_t stride = options.stride[axis];
    const int64_t padding = options.padding[axis];
    TORCH_CHECK_VALUE(std::min(window, stride) >= 1 && std::max(window, stride) <= kLongestWindow && padding >= 0 &&
                          padding <= window / 2,
                      "relu_max_pool: expected a window and stride from 1 to ", kLongestWindow,
                      " and padding of at most half the window, found ", window, ", ", stride, " and ", padding);
    TORCH_CHECK_VALUE(input.size(2 + axis) >= std::max<int64_t>(window - (2 * padding), 1),
                      "relu_max_pool: a window of ", window, " with padding ", padding, " does not fit input ",
                      input.sizes());
  }
}

pool_kernel::Geometry geometry_of(at::IntArrayRef sizes, const PoolOptions& options) {
  const auto axis = [&](int i) {
    const auto in = static_cast<int>(sizes[2 + i]);
    const auto window = static_cast<int>(options.window[i]);
    const auto stride = static_cast<int>(options.stride[i]);
    const auto padding = static_cast<int>(options.padding[i]);
    return pool_kernel::Axis{in, ((in + (2 * padding) - window) / stride) + 1, window, stride, padding};
  };
  return {sizes[0], static_cast<int>(sizes[1]), axis(0), axis(1)};
}

void backward_in_bands(const pool_kernel::Backward& args) {
  const pool_kernel::Geometry& geometry = args.geometry;
  const int64_t row = int64_t{geometry.x.in} * geometry.channels;
  // Windows that straddle two bands are read twice, so a band is several windows high.
  const int64_t height = std::max(kValuesPerBand / row, int64_t{4} * geometry.y.window);
  const int64_t bands = divide_up(geometry.y.in, height);
  at::parallel_for(0, geometry.batch * bands, divide_up(kValuesPerTask, height * row),
                   [&](int64_t first, int64_t last) {
                     for (int64_t band = first; band < last; ++band) {
                       const int64_t top = band % bands * height;
                       pool_kernel::backward_cpu(args, band / bands, static_cast<int>(top),
                                                 static_cast<int>(std::min<int64_t>(top + height, geometry.y.in)));
                     }
                   });
}

struct FusedPool : torch::autograd::Function<FusedPool> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& any_layout, const PoolOptions& options,
                            Path path) {
    const c10::DeviceGuard guard(any_layout.device());
    const at::Tensor input = any_layout.contiguous(kChannelsLast);
    const pool_kernel::Geometry geometry = geometry_of(input.sizes(), options);
    at::Tensor result =
        at::empty({geometry.batch, geometry.channels, geometry.y.out, geometry.x.out}, input.options(), kChannelsLast);
    const at::Tensor winner = at::empty_like(result, at::kInt);
    const pool_kernel::Forward args{geometry, input.const_data_ptr<float>(), result.data_ptr<float>(),
                                    winner.data_ptr<int32_t>()};
    if (path == Path::kCuda) {
      pool_kernel::forward_cuda(args, current_stream(input.device()));
    } else {
      at::parallel_for(0, geometry.batch * geometry.y.out,
                       divide_up(kValuesPerTask, int64_t{geometry.x.in} * geometry.channels),
                       [&](int64_t first, int64_t last) { pool_kernel::forward_cpu(args, first, last); });
    }
    context->save_for_backward({winner});
    context->saved_data["sizes"] = input.sizes();
    context->saved_data["options"] = std::vector{options.window[0], options.window[1],  options.stride[0],
                                                 options.stride[1], options.padding[0], options.padding[1]};
    context->saved_data["cuda"] = path == Path::kCuda;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("relu_max_pool");
    const std::vector<int64_t> sizes = context->saved_data["sizes"].toIntVector();
    const std::vector<int64_t> saved = context->saved_data["options"].toIntVector();
    const at::Tensor result_grad = grads[0].contiguous(kChannelsLast);
    at::Tensor input_grad = at::empty(sizes, result_grad.options(), kChannelsLast);
    const pool_kernel::Backward args{
        geometry_of(sizes, {{saved[0], saved[1]}, {saved[2], saved[3]}, {saved[4], saved[5]}}),
        result_grad.const_data_ptr<float>(), context->get_saved_variables()[0].const_data_ptr<int32_t>(),
        input_grad.data_ptr<float>()};
    if (context->saved_data["cuda"].toBool()) {
      input_grad.zero_();
      pool_kernel::backward_cuda(args, current_stream(input_grad.device()));
    } else {
      backward_in_bands(args);
    }
    return {input_grad, {}, {}};
  }
};

bool pool_agrees_with_twin(c10::Device device) {
  constexpr PoolOptions kOptions{{3, 2}, {2, 1}, {1, 1}};
  return agrees_on(
      device, [&](const Tensors& in) { return relu_max_pool(in[0], kOptions); },
      [&](const Tensors& in) { return relu_max_pool_reference(in[0], kOptions); },
      {WholeNumbers().between(-9, 3, {2, 5, 9, 7})});
}

}  // namespace

at::Tensor relu_max_pool(const at::Tensor& input, const PoolOptions& options) {
  check_arguments(input, options);
  static SelfTest self_test("max_pool_backward", pool_agrees_with_twin);
  const bool one_lane = input.is_cpu() && input.size(1) == 1;  // ATen's scalar loop is faster
  const bool suits =
      !one_lane && input.scalar_type() == at::kFloat && input.numel() > 0 && input.numel() / input.size(0) < (1 << 30);
  const Path path = suits ? choose_path(Kernel::kMaxPoolBackward, input.device(), self_test) : Path::kTwin;
  return path == Path::kTwin ? relu_max_pool_reference(input, options)
                             : apply_function<FusedPool>(input, options, path);
}

}  // namespace detr
