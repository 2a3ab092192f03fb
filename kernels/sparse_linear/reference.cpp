#include <ATen/ops/addmm.h>

#include "kernels/sparse_linear/entries.h"
#include "kernels/sparse_linear/sparse_linear.h"

namespace detr {

at::Tensor sparse_linear_reference(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const sparse_kernel::Entries entries = sparse_kernel::entries_of(input);
  const at::Tensor places = entries.columns.add(rows_of(entries), input.size(1));
  const at::Tensor dense = entries.values.new_zeros({input.numel()}).scatter_add_(0, places, entries.values);
  return bias.defined() ? at::addmm(bias, dense.view(input.sizes()), weight) : dense.view(input.sizes()).mm(weight);
}

}  // namespace detr
