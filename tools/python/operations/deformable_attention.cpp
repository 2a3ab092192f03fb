// Deformable attention and its gradients, as torch operations.
#include "kernels/deformable_attention/launch.h"
#include "tools/python/operations/operands.h"

namespace detr::python {
namespace {

using deformable_kernel::Sampling;

// `levels` has the height, the width and the points of each.
Sampling sampling_of(const Tensor& value, const Tensor& weights, const std::vector<int64_t>& levels) {
  constexpr int64_t kLongest = (1 << 14) - 1;  // so that all the tokens fit an int
  require(value.dim() == 4 && weights.dim() == 4, "expected a value and weights of four dimensions");
  require(levels.size() % 3 == 0 && levels.size() / 3 <= deformable_kernel::kMostLevels, "expected at most ",
          deformable_kernel::kMostLevels, " levels, of three numbers each");
  for (const int64_t number : levels)
    require(number > 0 && number <= kLongest, "expected a level's sizes from 1 to ", kLongest, ", found ", number);
  Sampling args{.batch = value.size(0),
                .queries = weights.size(1),
                .heads = static_cast<int>(value.size(2)),
                .channels = static_cast<int>(value.size(3))};
  for (size_t i = 0; i < levels.size(); i += 3) {
    args.levels[args.level_count++] = {static_cast<int>(levels[i]), static_cast<int>(levels[i + 1]),
                                       static_cast<int>(args.tokens), args.points,
                                       args.points + static_cast<int>(levels[i + 2])};
    args.tokens += levels[i] * levels[i + 1];
    args.points += static_cast<int>(levels[i + 2]);
  }
  return args;
}

class SamplingOperands {
 public:
  SamplingOperands(const Tensor& value, const Tensor& locations, const Tensor& weights,
                   const std::vector<int64_t>& levels)
      : args(sampling_of(value, weights, levels)),
        result_sizes{args.batch, args.queries, int64_t{args.heads} * args.channels},
        value_(
            operand("a value", value, {args.batch, args.tokens, args.heads, args.channels}, ScalarType::Float, value)),
        locations_(operand("locations", locations, {args.batch, args.queries, args.heads, args.points, 2},
                           ScalarType::Float, value)),
        weights_(operand("weights", weights, {args.batch, args.queries, args.heads, args.points}, ScalarType::Float,
                         value)) {
    args.value = value_.const_data_ptr<float>();
    args.locations = locations_.const_data_ptr<float>();
    args.weights = weights_.const_data_ptr<float>();
  }

  void run(bool backward) const {
    if (args.queries == 0) return;
#ifdef USE_CUDA
    if (value_.is_cuda()) {
      const auto launch = backward ? deformable_kernel::backward_cuda : deformable_kernel::forward_cuda;
      on_device_of(value_, [&](CudaStream stream) { launch(args, stream); });
      return;
    }
#endif
    const auto kernel = backward ? deformable_kernel::backward_cpu : deformable_kernel::forward_cpu;
    for_each_task(args.batch * args.heads, [&](int64_t task) { kernel(args, task); });
  }

  Sampling args;
  std::vector<int64_t> result_sizes;

 private:
  Tensor value_, locations_, weights_;
};

Tensor deformable_attention(const Tensor& value, const Tensor& locations, const Tensor& weights,
                            const std::vector<int64_t>& levels) {
  SamplingOperands sampling(value, locations, weights, levels);
  const Tensor result = allocate(sampling.result_sizes, ScalarType::Float, value);
  sampling.args.result = result.mutable_data_ptr<float>();
  sampling.run(/*backward=*/false);
  return dense(result, value.scalar_type());
}

std::tuple<Tensor, Tensor, Tensor> deformable_attention_backward(const Tensor& grad, const Tensor& value,
                                                                 const Tensor& locations, const Tensor& weights,
                                                                 const std::vector<int64_t>& levels) {
  SamplingOperands sampling(value, locations, weights, levels);
  const Tensor result_grad = operand("a gradient", grad, sampling.result_sizes, ScalarType::Float, value);
  const Tensor value_grad = torch::stable::new_zeros(value, value.sizes(), ScalarType::Float);
  const Tensor locations_grad = allocate(locations.sizes(), ScalarType::Float, value);
  const Tensor weights_grad = allocate(weights.sizes(), ScalarType::Float, value);
  sampling.args.result_grad = result_grad.const_data_ptr<float>();
  sampling.args.value_grad = value_grad.mutable_data_ptr<float>();
  sampling.args.locations_grad = locations_grad.mutable_data_ptr<float>();
  sampling.args.weights_grad = weights_grad.mutable_data_ptr<float>();
  sampling.run(/*backward=*/true);
  return {dense(value_grad, value.scalar_type()), dense(locations_grad, locations.scalar_type()),
          dense(weights_grad, weights.scalar_type())};
}

template <typename Library>
void implement_sampling(Library& library) {
  library.impl("deformable_attention", TORCH_BOX(&deformable_attention));
  library.impl("deformable_attention_backward", TORCH_BOX(&deformable_attention_backward));
}

}  // namespace

STABLE_TORCH_LIBRARY_FRAGMENT(detr_cpp, library) {
  library.def("deformable_attention(Tensor value, Tensor locations, Tensor weights, SymInt[] levels) -> Tensor");
  library.def(
      "deformable_attention_backward(Tensor grad, Tensor value, Tensor locations, Tensor weights, SymInt[] levels) -> "
      "(Tensor, Tensor, Tensor)");
}

STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CPU, library) { implement_sampling(library); }
#ifdef USE_CUDA
STABLE_TORCH_LIBRARY_IMPL(detr_cpp, CUDA, library) { implement_sampling(library); }
#endif

}  // namespace detr::python
