#include "kernels/convolution/convolution.h"

#include <ATen/Parallel.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/threshold_backward.h>
#include <ATen/ops/zeros_like.h>

#include "kernels/apply.h"
#include "kernels/convolution/launch.h"
#include "kernels/frozen_weights.h"
#include "kernels/named_twin.h"
#include "kernels/parts.h"
#include "kernels/shared_gradient.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using convolution_kernel::Patches;
using convolution_kernel::Winograd;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t kMostImageChannels = 4;

at::Tensor with_whole_pixels(const at::Tensor& map) {
  return !map.defined() || map.stride(1) == 1 || map.size(1) == 1 ? map
                                                                  : map.contiguous(at::MemoryFormat::ChannelsLast);
}

convolution_kernel::Map map_of(const at::Tensor& map) {
  if (!map.defined()) return {};
  return {map.data_ptr<float>(), map.stride(0), map.stride(2), map.stride(3)};
}

at::Tensor new_map(const at::Tensor& like, int64_t channels, int64_t height, int64_t width) {
  return at::empty({like.size(0), channels, height, width}, like.options(), at::MemoryFormat::ChannelsLast);
}

class WinogradPasses {
 public:
  WinogradPasses(const at::Tensor& input, const at::Tensor& weight, int64_t stride)
      : input_(input),
        weight_(weight),
        shape_{input.size(0), input.size(2), input.size(3), input.size(1), weight.size(0), stride, stride == 1} {}

  [[nodiscard]] at::Tensor forward(const convolution_kernel::Epilogue& epilogue) const {
    const at::Tensor filters = FrozenWeights::kept_or_made(weight_, Derived::kPacked,
                                                           [&] { return transformed_filters(/*for_backward=*/false); });
    at::Tensor result = new_map(input_, shape_.out, shape_.height, shape_.out_width());
    const int64_t threads = at::in_parallel_region() ? 1 : at::get_num_threads();
    const int64_t slots = shape_.slots();
    at::parallel_for(0, threads, 1, [&](int64_t first, int64_t last) {
      for_each_block(slots * first / threads, slots * last / threads, [&](const convolution_kernel::Block& block) {
        forward_cpu(shape_, map_of(input_), filters.const_data_ptr<float>(), epilogue, map_of(result), block);
      });
    });
    return result;
  }

  // Adds to `input_grad`, unless that is undefined, and returns the weight's. The number of threads changes no bit.
  [[nodiscard]] at::Tensor backward(const at::Tensor& result_grad, const at::Tensor& input_grad) const {
    const bool wants_input = input_grad.defined();
    const at::Tensor filters = wants_input ? transformed_filters(/*for_backward=*/true) : at::Tensor();
    // A thread that has an image to itself keeps its blocks in its own cache, but needs sums of its own.
    const int64_t parts = shape_.learns_by_image() ? shape_.images : 1;
    const int64_t slots = shape_.slots() / parts;
    const at::Tensor parts_sums = floats(parts * shape_.filter_plane()).view({parts, -1});
    at::parallel_for(0, parts, parts < at::get_num_threads() ? parts : 1, [&](int64_t first, int64_t last) {
      for (int64_t part = first; part < last; ++part) {
        backward_of({map_of(input_), map_of(result_grad), map_of(input_grad),
                     wants_input ? filters.const_data_ptr<float>() : nullptr,
                     parts_sums.data_ptr<float>() + (part * parts_sums.size(1)), part * slots},
                    slots);
      }
    });
    const at::Tensor sums = sum_into_first(parts_sums);
    at::Tensor weight_grad = with_whole_pixels(at::empty_like(weight_));
    at::parallel_for(0, shape_.out, kMaxLanes, [&](int64_t first, int64_t last) {
      restore_filters_cpu(shape_, sums.const_data_ptr<float>(), map_of(weight_grad), {first, last});
    });
    return weight_grad;
  }

 private:
  void backward_of(const convolution_kernel::Backward& args, int64_t slots) const {
    for_each_block(args.first_slot, args.first_slot + slots, [&](const convolution_kernel::Block& block) {
      const auto share = [&](int64_t count, auto stage) {
        at::parallel_for(0, count, 1, [&](int64_t first, int64_t last) { stage(shape_, args, block, {first, last}); });
      };
      share(block.count, convolution_kernel::start_backward_cpu);
      share(shape_.points(), convolution_kernel::multiply_backward_cpu);
      if (args.transformed != nullptr) share(shape_.in / kMaxLanes, convolution_kernel::finish_backward_cpu);
    });
  }

  [[nodiscard]] at::Tensor floats(int64_t plane) const {
    return at::empty({shape_.points() * plane}, input_.options());
  }

  [[nodiscard]] at::Tensor transformed_filters(bool for_backward) const {
    constexpr int64_t kGroup = Winograd::kFilterGroup;
    at::Tensor filters = floats(shape_.filter_plane());
    at::parallel_for(0, divide_up(shape_.out, kGroup), 1, [&](int64_t first, int64_t last) {
      transform_filters_cpu(shape_, map_of(weight_), for_backward, filters.data_ptr<float>(),
                            {first * kGroup, std::min(last * kGroup, shape_.out)});
    });
    return filters;
  }

  template <typename Work>
  void for_each_block(int64_t first, int64_t last, const Work& work) const {
    if (first == last) return;
    const int64_t count = shape_.block_slots(last - first);
    const at::Tensor inputs = floats(shape_.input_plane(count));
    const at::Tensor outputs = floats(shape_.output_plane(count));
    for (; first < last; first += count) {
      work({first, std::min(count, last - first), inputs.data_ptr<float>(), outputs.data_ptr<float>()});
    }
  }

  at::Tensor input_, weight_;
  Winograd shape_;
};

Patches patches_of(const at::Tensor& image, const at::Tensor& weight, int64_t stride, int64_t padding) {
  return {map_of(image), image.size(2), image.size(3), image.size(1), weight.size(0), weight.size(2), stride, padding};
}

at::Tensor convolve_patches(const Patches& shape, const at::Tensor& image, const at::Tensor& weight,
                            const convolution_kernel::Epilogue& epilogue) {
  const at::Tensor filters = weight.permute({3, 2, 1, 0}).contiguous();
  at::Tensor result = new_map(image, shape.out, shape.out_side(shape.height), shape.out_side(shape.width));
  at::parallel_for(0, result.size(0) * result.size(2), 1, [&](int64_t first, int64_t last) {
    forward_cpu(shape, filters.const_data_ptr<float>(), epilogue, result.data_ptr<float>(), {first, last});
  });
  return result;
}

at::Tensor weight_grad_of_patches(const Patches& shape, const at::Tensor& result_grad) {
  const at::Tensor grad = result_grad.contiguous(at::MemoryFormat::ChannelsLast);
  const at::Tensor sums = grad.new_zeros({grad.size(0), shape.kernel, shape.kernel, shape.in, shape.out});
  at::parallel_for(0, grad.size(0), 1, [&](int64_t first, int64_t last) {
    for (int64_t image = first; image < last; ++image) {
      add_filters_grad_cpu(shape, grad.const_data_ptr<float>(), sums.data_ptr<float>() + (image * sums.stride(0)),
                           {image * grad.size(2), (image + 1) * grad.size(2)});
    }
  });
  return sums.sum(0).permute({3, 2, 1, 0});
}

// Winograd's kernels take a stride only across.
at::Tensor turned_if(bool stride_is_down, const at::Tensor& map) {
  return stride_is_down && map.defined() ? map.transpose(2, 3) : map;
}

struct ConvolutionFunction : torch::autograd::Function<ConvolutionFunction> {
  // All but the input come turned, and so does the result. A view of the input would hide its shared gradient.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& input, const at::Tensor& weight,
                            const std::optional<at::Tensor>& shortcut, const ConvolutionOptions* options, bool turns) {
    const int64_t stride = std::ranges::max(options->stride);
    const at::Tensor bias = options->bias.defined() ? options->bias.contiguous() : at::Tensor();
    const convolution_kernel::Epilogue epilogue{bias.defined() ? bias.const_data_ptr<float>() : nullptr,
                                                map_of(shortcut.value_or(at::Tensor())), options->relu};
    at::Tensor result =
        input.size(1) <= kMostImageChannels
            ? convolve_patches(patches_of(input, weight, stride, options->padding), input, weight, epilogue)
            : WinogradPasses(turned_if(turns, input), weight, stride).forward(epilogue);
    context->save_for_backward({input, weight, options->relu ? result : at::Tensor()});
    context->saved_data["stride"] = stride;
    context->saved_data["turns"] = turns;
    context->saved_data["padding"] = options->padding;
    context->saved_data["shortcut"] = shortcut.has_value();
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("convolution");
    const variable_list saved = context->get_saved_variables();
    const int64_t stride = context->saved_data["stride"].toInt();
    const at::Tensor grad =
        with_whole_pixels(saved[2].defined() ? at::threshold_backward(grads[0], saved[2], 0) : grads[0]);
    if (saved[0].size(1) <= kMostImageChannels) {
      const Patches shape = patches_of(saved[0], saved[1], stride, context->saved_data["padding"].toInt());
      return {{}, weight_grad_of_patches(shape, grad), {}, {}, {}};
    }
    at::Tensor input_grad;
    at::Tensor* shared = shared_gradient_of(saved[0]);
    at::Tensor& sum = shared != nullptr ? *shared : input_grad;
    if (context->needs_input_grad(0) && !sum.defined()) sum = with_whole_pixels(at::zeros_like(saved[0]));
    const bool turns = context->saved_data["turns"].toBool();
    const at::Tensor weight_grad =
        WinogradPasses(turned_if(turns, saved[0]), saved[1], stride).backward(grad, turned_if(turns, sum));
    return {input_grad, weight_grad, context->saved_data["shortcut"].toBool() ? grad : at::Tensor(), {}, {}};
  }
};

bool learns(const at::Tensor& tensor) {
  return tensor.defined() && tensor.requires_grad() && at::GradMode::is_enabled();
}

// Anything else is left to libtorch, which also says what is wrong with it.
bool suits_kernels(const at::Tensor& input, const at::Tensor& weight, const ConvolutionOptions& options) {
  const auto& [stride, padding, dilation, bias, shortcut, relu] = options;
  const auto is_like_input = [&](const at::Tensor* other) {
    return !other->defined() || (other->dtype() == input.dtype() && other->is_cpu());
  };
  if (input.dim() != 4 || weight.dim() != 4 || weight.numel() == 0 || weight.size(1) != input.size(1) ||
      weight.size(2) != weight.size(3) || weight.size(0) % kMaxLanes != 0 || dilation != 1 || padding < 0 ||
      std::ranges::min(stride) < 1 || learns(bias) || (bias.defined() && bias.numel() != weight.size(0)) ||
      !std::ranges::all_of(std::array{&weight, &bias, &shortcut}, is_like_input)) {
    return false;
  }
  if (input.size(1) <= kMostImageChannels) {
    return stride[0] == stride[1] && !learns(input) && !shortcut.defined() &&
           std::min(input.size(2), input.size(3)) + (2 * padding) >= weight.size(2);
  }
  const std::array sizes = {input.size(0), weight.size(0), divide_up(input.size(2), stride[0]),
                            divide_up(input.size(3), stride[1])};
  return weight.size(2) == 3 && padding == 1 && input.size(1) % kMaxLanes == 0 && stride[0] * stride[1] <= 2 &&
         (!shortcut.defined() || shortcut.sizes().equals(sizes));
}

}  // namespace

at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight, const ConvolutionOptions& options) {
  const auto twin = [&] { return convolution_reference(input, weight, options); };
  if (!suits_kernels(input, weight, options)) return twin();
  if (!runs_on_cpu(Kernel::kConvolution, input)) {
    return named_twin(input.size(1) <= kMostImageChannels ? "detr::patches" : "detr::winograd",
                      {input, weight, options.bias, options.shortcut, options.stride[0], options.stride[1],
                       options.padding, options.relu},
                      twin);
  }
  const bool turns = options.stride[0] > options.stride[1];
  std::optional<at::Tensor> shortcut;
  if (options.shortcut.defined()) shortcut = turned_if(turns, with_whole_pixels(options.shortcut));
  return turned_if(
      turns, apply_function<ConvolutionFunction>(with_whole_pixels(input), turned_if(turns, with_whole_pixels(weight)),
                                                 shortcut, &options, turns));
}

at::Tensor convolution_reference(const at::Tensor& input, const at::Tensor& weight, const ConvolutionOptions& options) {
  at::Tensor sum = at::conv2d(input, weight, options.bias, options.stride, options.padding, options.dilation);
  if (options.shortcut.defined()) sum.add_(options.shortcut);
  return options.relu ? sum.relu_() : sum;
}

}  // namespace detr
