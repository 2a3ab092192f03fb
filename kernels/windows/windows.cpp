#include "kernels/windows/windows.h"

#include <ATen/Parallel.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/zeros_like.h>

#include <cmath>

#include "kernels/apply.h"
#include "kernels/frozen_weights.h"
#include "kernels/fused_mlp/passes.h"
#include "kernels/parts.h"
#include "kernels/shared_gradient.h"
#include "kernels/twins.h"
#include "kernels/windows/launch.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;
using window_kernel::Mixing;
using window_kernel::Windows;

// Its tensors are the maps, then any weight, and then any gain and bias.
class WindowPasses : public torch::CustomClassHolder {
 public:
  WindowPasses(Mixing mixing, int64_t kernel, int64_t stride, size_t maps, const ConstantNorm& norm)
      : shape_{mixing, kernel, stride}, maps_(maps), scale_(norm.scale), shift_(norm.shift) {
    if (!scale_.defined()) return;
    shape_.scale = scale_.const_data_ptr<float>();
    shape_.shift = shift_.const_data_ptr<float>();
    shape_.relu = norm.after.activation == Activation::kRelu;
    if (!norm.after.gain.defined()) return;
    shape_.gain = norm.after.gain.item<float>();
    shape_.bias = norm.after.bias.item<float>();
  }

  at::Tensor forward(at::TensorList tensors) {
    const at::IntArrayRef sizes = tensors[0].sizes();
    for (const at::Tensor& map : tensors.slice(0, maps_)) {
      shape_.sources.push_back({map.const_data_ptr<float>(), map.size(1)});
      shape_.in += map.size(1);
    }
    shape_.out = is_dense() ? tensors[maps_].size(0) : shape_.in;
    sizes_ = {sizes[0], shape_.out, shape_.out_side(sizes[2]), shape_.out_side(sizes[3])};
    // Single pixels can run on from row to row.
    std::tie(shape_.height, shape_.width) =
        is_pointwise() ? std::pair<int64_t, int64_t>(1, pixels()) : std::pair(sizes[2], sizes[3]);
    at::Tensor filters;
    if (shape_.mixing != Mixing::kMax) {
      filters = FrozenWeights::kept_or_made(tensors[maps_], Derived::kPacked, [&] {
        const at::Tensor plain = by_patch(tensors[maps_]);
        return is_dense() ? mlp_kernel::packed_weight(plain.flatten(1)) : plain;
      });
      shape_.filters = filters.const_data_ptr<float>();
    }
    at::Tensor result = at::empty(sizes_, tensors[0].options(), at::MemoryFormat::ChannelsLast);
    shape_.result = result.data_ptr<float>();
    at::parallel_for(0, pixels(), kFewestPixels,
                     [&](int64_t first, int64_t last) { forward_cpu(shape_, first, last); });
    return result;
  }

  // One for each of the tensors.
  variable_list backward(at::TensorList tensors, const at::Tensor& result, const at::Tensor& result_grad) {
    variable_list found(tensors.size());
    for (size_t i = 0; i < maps_; ++i) {
      shape_.sources[i] = {tensors[i].const_data_ptr<float>(), tensors[i].size(1)};
      if (!tensors[i].requires_grad()) continue;
      at::Tensor* shared = shared_gradient_of(tensors[i]);
      at::Tensor& sum = shared != nullptr ? *shared : found[i];
      shape_.sources[i].grad_is_new = !sum.defined() && is_pointwise();
      if (!sum.defined()) sum = is_pointwise() ? at::empty_like(tensors[i]) : at::zeros_like(tensors[i]);
      shape_.sources[i].grad = sum.data_ptr<float>();
    }
    const at::Tensor filters = shape_.mixing == Mixing::kMax ? at::Tensor() : by_patch(tensors[maps_]);
    if (filters.defined()) shape_.filters = filters.const_data_ptr<float>();
    shape_.result = result.data_ptr<float>();

    // Neighbouring strips add to the same rows, so each thread has two, and all do their first before any its second.
    const int64_t turns = is_pointwise() ? 1 : 2;
    const int64_t strip = is_pointwise() ? kFewestPixels : (shape_.kernel + 1) * sizes_[3];
    const int64_t parts = std::clamp<int64_t>(pixels() / (turns * strip), 1, at::get_num_threads());
    const at::Tensor sums = result.new_zeros({parts, is_dense() ? shape_.out : 1, shape_.sums_stride()});
    const at::Tensor last_sums = result.new_zeros({parts, kMaxLanes}, at::kDouble);
    for (int64_t turn = 0; turn < turns; ++turn) {
      at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
        for (int64_t part = first; part < last; ++part) {
          const auto start = [&](int64_t of_turn) { return pixels() * ((part * turns) + of_turn) / (parts * turns); };
          backward_cpu(shape_,
                       {result_grad.const_data_ptr<float>(), sums.data_ptr<float>() + (part * sums.stride(0)),
                        last_sums.data_ptr<double>() + (part * kMaxLanes)},
                       start(turn), start(turn + 1));
        }
      });
    }
    if (!filters.defined()) return found;
    const at::Tensor total = sum_into_first(sums);
    const at::Tensor by_place = total.narrow(1, 0, shape_.patch()).unflatten(1, {shape_.kernel, shape_.kernel, -1});
    found[maps_] = is_dense() ? by_place.permute({0, 3, 1, 2}) : by_place.permute({3, 0, 1, 2});
    for (size_t i = maps_ + 1; i < tensors.size(); ++i)
      found[i] = last_sums.select(1, static_cast<int64_t>(i - maps_ - 1)).sum().to(at::kFloat).view_as(tensors[i]);
    return found;
  }

 private:
  static constexpr int64_t kFewestPixels = 24;  // for a thread

  [[nodiscard]] bool is_dense() const { return shape_.mixing == Mixing::kDense; }
  [[nodiscard]] bool is_pointwise() const { return shape_.kernel == 1 && shape_.stride == 1; }
  [[nodiscard]] int64_t pixels() const { return sizes_[0] * sizes_[2] * sizes_[3]; }

  [[nodiscard]] at::Tensor by_patch(const at::Tensor& weight) const {
    return (is_dense() ? weight.permute({0, 2, 3, 1}) : weight.permute({1, 2, 3, 0})).contiguous();
  }

  Windows shape_;
  size_t maps_;
  at::Tensor scale_, shift_;
  std::array<int64_t, 4> sizes_{};  // of the result
};

struct WindowsFunction : torch::autograd::Function<WindowsFunction> {
  static at::Tensor forward(AutogradContext* context, at::TensorList tensors,
                            const c10::intrusive_ptr<WindowPasses>& passes) {
    at::Tensor result = passes->forward(tensors);
    variable_list saved = tensors.vec();
    saved.push_back(result);
    context->save_for_backward(saved);
    context->saved_data["passes"] = c10::IValue::make_capsule(passes);
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("window_convolution");
    const variable_list saved = context->get_saved_variables();
    const auto passes = c10::static_intrusive_pointer_cast<WindowPasses>(context->saved_data["passes"].toCapsule());
    variable_list found = passes->backward({saved.data(), saved.size() - 1}, saved.back(),
                                           grads[0].contiguous(at::MemoryFormat::ChannelsLast));
    found.emplace_back();
    return found;
  }
};

at::Tensor by_windows(std::vector<at::Tensor> tensors, Mixing mixing, int64_t kernel, int64_t stride,
                      const at::Tensor& weight = {}, const ConstantNorm& norm = {}) {
  const auto passes = c10::make_intrusive<WindowPasses>(mixing, kernel, stride, tensors.size(), norm);
  for (at::Tensor& map : tensors) map = map.contiguous(at::MemoryFormat::ChannelsLast);
  if (weight.defined()) tensors.push_back(weight);
  if (norm.after.gain.defined()) tensors.insert(tensors.end(), {norm.after.gain, norm.after.bias});
  return apply_function<WindowsFunction>(at::TensorList(tensors), passes);
}

// The backward pass reads the ReLU's values off the result, where a gain near 0 would leave too few of their digits.
bool finishes_in_kernel(const AfterNorm& after) {
  constexpr float kLeastGain = 1e-2F;
  return !after.shortcut.defined() && after.activation != Activation::kSilu &&
         (!after.gain.defined() ||
          std::abs(after.gain.item<float>()) > kLeastGain * std::abs(after.bias.item<float>()));
}

at::Tensor padded_for(const at::Tensor& map, int64_t kernel) {
  const int64_t before = (kernel - 1) / 2;
  return at::constant_pad_nd(map, {before, kernel / 2, before, kernel / 2});
}

}  // namespace

at::Tensor window_convolution(const std::vector<at::Tensor>& maps, const at::Tensor& weight, int64_t stride,
                              const ConstantNorm& norm) {
  const int64_t kernel = weight.size(2);
  int64_t in = 0;
  for (const at::Tensor& map : maps) {
    TORCH_CHECK_VALUE(map.size(0) == maps[0].size(0) && map.sizes().slice(2) == maps[0].sizes().slice(2),
                      "window_convolution: expected maps of one size, and found ", maps[0].sizes(), " and ",
                      map.sizes());
    in += map.size(1);
  }
  const bool dense = weight.size(1) == in;
  TORCH_CHECK_VALUE(dense || (maps.size() == 1 && weight.size(0) == in && weight.size(1) == 1),
                    "window_convolution: expected filters of ", in, " channels, and found ", weight.sizes());
  at::Tensor mixed;
  if (runs_on_cpu(Kernel::kConvolution, maps[0])) {
    const Mixing mixing = dense ? Mixing::kDense : Mixing::kDepthwise;
    if (finishes_in_kernel(norm.after)) return by_windows(maps, mixing, kernel, stride, weight, norm);
    mixed = by_windows(maps, mixing, kernel, stride, weight);
  } else {
    const at::Tensor joined = maps.size() == 1 ? maps[0] : at::cat(maps, 1);
    const bool even = kernel % 2 == 0;
    mixed = at::conv2d(even ? padded_for(joined, kernel) : joined, weight, {}, stride, even ? 0 : kernel / 2, 1,
                       dense ? 1 : in);
  }
  return norm.scale.defined() ? constant_norm_relu(mixed, norm.scale, norm.shift, norm.after) : mixed;
}

at::Tensor window_max(const at::Tensor& map, int64_t kernel) {
  if (runs_on_cpu(Kernel::kConvolution, map)) return by_windows({map}, Mixing::kMax, kernel, 1);
  return at::max_pool2d(padded_for(map, kernel), kernel, 1);
}

}  // namespace detr
