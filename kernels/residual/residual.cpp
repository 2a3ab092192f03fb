#include "kernels/residual/residual.h"

#include <ATen/Parallel.h>
#include <ATen/ops/dropout.h>

#include "kernels/apply.h"
#include "kernels/residual/launch.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t kFewestPerThread = 1 << 15;

// The tensors are contiguous.
at::Tensor run(const at::Tensor& base, const at::Tensor& change, double share, const at::Tensor& seed) {
  HashedDropout dropout = HashedDropout::of_share(share);
  dropout.seed = seed.const_data_ptr<int64_t>();
  at::Tensor result = change.new_empty(change.sizes());
  at::parallel_for(0, change.numel(), kFewestPerThread, [&](int64_t first, int64_t last) {
    residual_kernel::add_dropped_cpu(base.defined() ? base.const_data_ptr<float>() : nullptr,
                                     change.const_data_ptr<float>(), dropout, first, last, result.data_ptr<float>());
  });
  return result;
}

struct AddDropped : torch::autograd::Function<AddDropped> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& base, const at::Tensor& change, double share) {
    const at::Tensor seed = change.new_empty({1}, at::kLong).random_();
    context->save_for_backward({seed});
    context->saved_data["share"] = share;
    return run(base.contiguous(), change.contiguous(), share, seed);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("add_dropped");
    const double share = context->saved_data["share"].toDouble();
    return {grads[0], run({}, grads[0].contiguous(), share, context->get_saved_variables()[0]), {}};
  }
};

}  // namespace

at::Tensor add_dropped(const at::Tensor& base, const at::Tensor& change, double dropout) {
  const bool suits = dropout > 0 && dropout < 1 && base.sizes() == change.sizes();
  if (suits && runs_on_cpu(Kernel::kResidual, change)) return apply_function<AddDropped>(base, change, dropout);
  return base.add(at::dropout(change, dropout, /*train=*/true));
}

}  // namespace detr
