#include "kernels/deformable_attention/deformable_attention.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/DeviceGuard.h>

#include "kernels/apply.h"
#include "kernels/compare.h"
#include "kernels/deformable_attention/launch.h"
#include "kernels/heads.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using deformable_kernel::Sampling;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

void check_sampling(const at::Tensor& value, const at::Tensor& locations, const at::Tensor& weights,
                    const std::vector<SampledLevel>& levels) {
  int64_t tokens = 0;
  int64_t points = 0;
  for (const SampledLevel& level : levels) {
    TORCH_CHECK_VALUE(std::min({level.height, level.width, level.points}) > 0 &&
                          std::max({level.height, level.width, level.points}) < (1 << 14),
                      "deformable_attention: expected a level's sizes from 1 to 16383, found ", level.height, " x ",
                      level.width, " with ", level.points, " points");
    tokens += level.height * level.width;
    points += level.points;
  }
  TORCH_CHECK_VALUE(!levels.empty() && value.dim() == 4 && value.size(1) == tokens && value.is_floating_point(),
                    "deformable_attention: expected a floating-point value [B, ", tokens, ", heads, channels], found ",
                    value.dtype(), " ", value.sizes());
  TORCH_CHECK_VALUE(weights.dim() == 4 &&
                        weights.sizes().equals({value.size(0), weights.size(1), value.size(2), points}) &&
                        locations.sizes().equals({value.size(0), weights.size(1), value.size(2), points, 2}),
                    "deformable_attention: expected weights [", value.size(0), ", Q, ", value.size(2), ", ", points,
                    "] and two coordinates for each, found ", weights.sizes(), " and ", locations.sizes());
  TORCH_CHECK_VALUE(locations.device() == value.device() && weights.device() == value.device(),
                    "deformable_attention: expected every tensor on ", value.device());
}

// `tensors` are the value, the locations and the weights. `levels` has the three numbers of each.
Sampling sampling_of(const variable_list& tensors, const std::vector<int64_t>& levels) {
  const at::Tensor& value = tensors[0];
  Sampling args{.batch = value.size(0),
                .tokens = value.size(1),
                .queries = tensors[2].size(1),
                .heads = static_cast<int>(value.size(2)),
                .channels = static_cast<int>(value.size(3)),
                .value = value.const_data_ptr<float>(),
                .locations = tensors[1].const_data_ptr<float>(),
                .weights = tensors[2].const_data_ptr<float>()};
  int tokens = 0;
  for (size_t i = 0; i < levels.size(); i += 3) {
    const auto height = static_cast<int>(levels[i]);
    const auto width = static_cast<int>(levels[i + 1]);
    const int first_point = std::exchange(args.points, args.points + static_cast<int>(levels[i + 2]));
    args.levels[args.level_count++] = {height, width, tokens, first_point, args.points};
    tokens += height * width;
  }
  return args;
}

variable_list sampling_gradients(const at::Tensor& result_grad, const variable_list& tensors,
                                 const std::vector<int64_t>& levels, bool cuda) {
  const c10::DeviceGuard guard(result_grad.device());
  variable_list found = {at::zeros_like(tensors[0]), at::empty_like(tensors[1]), at::empty_like(tensors[2])};
  Sampling args = sampling_of(tensors, levels);
  args.result_grad = result_grad.const_data_ptr<float>();
  args.value_grad = found[0].data_ptr<float>();
  args.locations_grad = found[1].data_ptr<float>();
  args.weights_grad = found[2].data_ptr<float>();
  if (cuda) {
    deformable_kernel::backward_cuda(args, current_stream(result_grad.device()));
  } else {
    for_each_head(deformable_kernel::backward_cpu, args, args.batch);
  }
  return found;
}

struct DeformableAttention : torch::autograd::Function<DeformableAttention> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& value, const at::Tensor& locations,
                            const at::Tensor& weights, const std::vector<int64_t>& levels, Path path) {
    const c10::DeviceGuard guard(value.device());
    Sampling args = sampling_of({value, locations, weights}, levels);
    at::Tensor result = value.new_empty({args.batch, args.queries, int64_t{args.heads} * args.channels});
    args.result = result.data_ptr<float>();
    if (path == Path::kCuda) {
      deformable_kernel::forward_cuda(args, current_stream(value.device()));
    } else {
      for_each_head(deformable_kernel::forward_cpu, args, args.batch);
    }
    context->save_for_backward({value, locations, weights});
    context->saved_data["levels"] = levels;
    context->saved_data["cuda"] = path == Path::kCuda;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("deformable_attention");
    variable_list found =
        sampling_gradients(grads[0].contiguous(), context->get_saved_variables(),
                           context->saved_data["levels"].toIntVector(), context->saved_data["cuda"].toBool());
    found.resize(5);
    return found;
  }
};

bool sampling_agrees_with_twin(c10::Device device) {
  const std::vector<SampledLevel> levels = {{4, 8, 3}, {2, 4, 2}};
  WholeNumbers numbers;
  return agrees_on(
      device, [&](const Tensors& in) { return deformable_attention(in[0], in[1], in[2], levels); },
      [&](const Tensors& in) { return deformable_attention_reference(in[0], in[1], in[2], levels); },
      {numbers.between(-3, 3, {2, 40, 3, 36}), numbers.between(-8, 40, {2, 5, 3, 5, 2}).add(0.5).div(32),
       numbers.between(-2, 2, {2, 5, 3, 5})});
}

Path path_of_sampling(const at::Tensor& value, const at::Tensor& weights, const std::vector<SampledLevel>& levels) {
  static SelfTest self_test("deformable_attention", sampling_agrees_with_twin);
  const bool suits = value.scalar_type() != at::kDouble && levels.size() <= deformable_kernel::kMostLevels &&
                     value.numel() > 0 && weights.numel() > 0;
  return suits ? choose_path(Kernel::kDeformableAttention, value.device(), self_test) : Path::kTwin;
}

// Contiguous, and in the precision of the first, or at least float32.
variable_list widened(variable_list tensors) {
  const at::ScalarType type = tensors[0].scalar_type() == at::kDouble ? at::kDouble : at::kFloat;
  for (at::Tensor& tensor : tensors) tensor = tensor.to(type).contiguous();
  return tensors;
}

std::vector<int64_t> numbers_of(const std::vector<SampledLevel>& levels) {
  std::vector<int64_t> numbers;
  for (const auto& [height, width, points] : levels) numbers.insert(numbers.end(), {height, width, points});
  return numbers;
}

}  // namespace

at::Tensor deformable_attention(const at::Tensor& value, const at::Tensor& locations, const at::Tensor& weights,
                                const std::vector<SampledLevel>& levels) {
  check_sampling(value, locations, weights, levels);
  const variable_list in = widened({value, locations, weights});
  const Path path = path_of_sampling(value, weights, levels);
  return (path == Path::kTwin ? deformable_attention_reference(in[0], in[1], in[2], levels)
                              : apply_function<DeformableAttention>(in[0], in[1], in[2], numbers_of(levels), path))
      .to(value.dtype());
}

std::vector<at::Tensor> deformable_attention_backward(const at::Tensor& result_grad, const at::Tensor& value,
                                                      const at::Tensor& locations, const at::Tensor& weights,
                                                      const std::vector<SampledLevel>& levels) {
  check_sampling(value, locations, weights, levels);
  TORCH_CHECK_VALUE(result_grad.sizes().equals({value.size(0), weights.size(1), value.size(2) * value.size(3)}) &&
                        result_grad.device() == value.device(),
                    "deformable_attention_backward: expected a gradient like the result, found ", result_grad.sizes());
  const variable_list in = widened({value.detach(), locations.detach(), weights.detach(), result_grad.detach()});
  const Path path = path_of_sampling(value, weights, levels);
  if (path != Path::kTwin) {
    const variable_list found = sampling_gradients(in[3], in, numbers_of(levels), path == Path::kCuda);
    return {found[0].to(value.dtype()), found[1].to(locations.dtype()), found[2].to(weights.dtype())};
  }
  const at::AutoGradMode with_gradients(true);
  const Tensors found =
      value_and_gradients([&](const Tensors& t) { return deformable_attention_reference(t[0], t[1], t[2], levels); },
                          {in[0], in[1], in[2]}, in[3]);
  return {found[1].to(value.dtype()).contiguous(), found[2].to(locations.dtype()).contiguous(),
          found[3].to(weights.dtype()).contiguous()};
}

}  // namespace detr
