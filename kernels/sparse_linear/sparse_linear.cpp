#include "kernels/sparse_linear/sparse_linear.h"

#include <ATen/Parallel.h>
#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <c10/core/DeviceGuard.h>

#include "kernels/apply.h"
#include "kernels/compare.h"
#include "kernels/named_twin.h"
#include "kernels/sizes.h"
#include "kernels/sparse_linear/entries.h"
#include "kernels/sparse_linear/launch.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using sparse_kernel::Entries;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// From this share of entries on, a dense matrix product is faster on the CPU.
constexpr double kDense = 0.14;
constexpr int64_t kValuesPerDenseBlock = 1 << 21;

void check_arguments(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias) {
  const bool sparse = input.layout() == at::kSparse || input.layout() == at::kSparseCsr;
  TORCH_CHECK_VALUE(sparse && input.dim() == 2 && input.sparse_dim() == 2,
                    "sparse_linear: expected a sparse COO or CSR input [rows, in], found ", input.layout(), " ",
                    input.sizes());
  TORCH_CHECK_VALUE(!input.requires_grad(), "sparse_linear: the input can take no gradient. Detach it.");
  TORCH_CHECK_VALUE(weight.dim() == 2 && weight.size(0) == input.size(1), "sparse_linear: expected weight [",
                    input.size(1), ", out], found ", weight.sizes());
  TORCH_CHECK_VALUE(!bias.defined() || (bias.dim() == 1 && bias.size(0) == weight.size(1)),
                    "sparse_linear: expected bias [", weight.size(1), "], found ", bias.sizes());
  for (const at::Tensor* other : {&weight, &bias}) {
    TORCH_CHECK_VALUE(!other->defined() || (other->device() == input.device() && other->dtype() == input.dtype()),
                      "sparse_linear: expected every tensor to be ", input.dtype(), " on ", input.device(), ", found ",
                      other->dtype(), " on ", other->device());
  }
}

template <typename Index>
sparse_kernel::Csr<Index> csr_of(const Entries& entries) {
  return {entries.offsets.const_data_ptr<Index>(), entries.columns.const_data_ptr<Index>(),
          entries.values.const_data_ptr<float>()};
}

Entries with_offsets(const Entries& given, int64_t rows) {
  if (given.offsets.defined()) return given;
  Entries sorted = sorted_by_row(given);
  sorted.offsets = at::_convert_indices_from_coo_to_csr(sorted.rows, rows);
  return sorted;
}

// With int32 indices, all in range.
Entries prepared_on_device(const Entries& given, const sparse_kernel::Sizes& sizes) {
  const Entries sorted = sorted_by_row(given);
  Entries ready{.offsets = sorted.columns.new_zeros({sizes.rows + 1}, at::kInt),
                .columns = at::empty_like(sorted.columns, at::kInt),
                .values = at::empty_like(sorted.values)};
  sparse_kernel::prepare_cuda({sizes, sorted.rows.const_data_ptr<int64_t>(), sorted.columns.const_data_ptr<int64_t>(),
                               sorted.values.const_data_ptr<float>(), ready.offsets.data_ptr<int32_t>(),
                               ready.columns.data_ptr<int32_t>(), ready.values.data_ptr<float>()},
                              current_stream(ready.values.device()));
  return ready;
}

bool is_dense(const sparse_kernel::Sizes& sizes) {
  return static_cast<double>(sizes.entries) >= kDense * static_cast<double>(sizes.rows * sizes.in);
}

// Calls visit(top, dense rows from there on). A block at a time stays in cache, and needs no fresh pages.
template <typename Visit>
void for_each_dense_block(const Entries& entries, const sparse_kernel::Sizes& sizes, const Visit& visit) {
  const int64_t height = std::min(std::max<int64_t>(kValuesPerDenseBlock / sizes.in, 64), sizes.rows);
  const at::Tensor block = at::empty({height, sizes.in}, entries.values.options());
  const sparse_kernel::Csr<int64_t> csr = csr_of<int64_t>(entries);
  auto* values = block.data_ptr<float>();
  for (int64_t top = 0; top < sizes.rows; top += height) {
    const int64_t end = std::min(top + height, sizes.rows);
    at::parallel_for(top, end, divide_up(kMultiplyAddsPerTask, sizes.in), [&](int64_t first, int64_t last) {
      for (int64_t r = first; r < last; ++r) {
        float* row = values + ((r - top) * sizes.in);
        std::fill_n(row, sizes.in, 0.0F);
#pragma GCC unroll 4
        for (int64_t i = csr.offsets[r]; i < csr.offsets[r + 1]; ++i) row[csr.columns[i]] += csr.values[i];
      }
    });
    visit(top, block.narrow(0, 0, end - top));
  }
}

// Each thread sums its rows' share in a gradient of its own, but only where that costs less than it saves.
at::Tensor weight_grad_on_cpu(const Entries& entries, const at::Tensor& result_grad,
                              const sparse_kernel::Sizes& sizes) {
  const int64_t useful = std::min(sizes.entries / sizes.in / 2, sizes.entries * sizes.out / kMultiplyAddsPerTask);
  const int64_t parts = std::clamp<int64_t>(useful, 1, at::get_num_threads());
  const at::Tensor sums = at::zeros({parts, sizes.in, sizes.out}, result_grad.options());
  const sparse_kernel::Csr<int64_t> csr = csr_of<int64_t>(entries);
  at::parallel_for(0, parts, 1, [&](int64_t first, int64_t last) {
    for (int64_t part = first; part < last; ++part) {
      sparse_kernel::weight_grad_cpu(csr, result_grad.const_data_ptr<float>(), sizes.out,
                                     sums.data_ptr<float>() + (part * sums.stride(0)), sizes.rows * part / parts,
                                     sizes.rows * (part + 1) / parts);
    }
  });
  at::Tensor total = sums[0];
  for (int64_t part = 1; part < parts; ++part) total.add_(sums[part]);
  return total;
}

struct FusedSparseLinear : torch::autograd::Function<FusedSparseLinear> {
  // With a workspace the CUDA kernels run. weight and bias are contiguous.
  static at::Tensor forward(AutogradContext* context, const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                            const Entries& entries, const sparse_kernel::Sizes& sizes, SparseWorkspace* workspace) {
    at::Tensor result = at::empty({sizes.rows, sizes.out}, weight.options());
    if (workspace != nullptr || is_dense(sizes)) result = bias ? result.copy_(*bias) : result.zero_();
    if (workspace != nullptr) {
      at::Tensor buffer;
      sparse_kernel::multiply_cusparse(
          {sizes, csr_of<int32_t>(entries), weight.const_data_ptr<float>(), result.data_ptr<float>()},
          [&](size_t bytes) {
            buffer = workspace->reserve(weight.device(), static_cast<int64_t>(bytes));
            return buffer.data_ptr();
          },
          current_stream(weight.device()));
    } else if (is_dense(sizes)) {
      for_each_dense_block(entries, sizes, [&](int64_t top, const at::Tensor& block) {
        result.narrow(0, top, block.size(0)).addmm_(block, weight);
      });
    } else {
      const sparse_kernel::Csr<int64_t> csr = csr_of<int64_t>(entries);
      at::parallel_for(0, sizes.rows, divide_up(kMultiplyAddsPerTask, (1 + (sizes.entries / sizes.rows)) * sizes.out),
                       [&](int64_t first, int64_t last) {
                         sparse_kernel::multiply_cpu(csr, weight.const_data_ptr<float>(),
                                                     bias ? bias->const_data_ptr<float>() : nullptr, sizes.out,
                                                     result.data_ptr<float>(), first, last);
                       });
    }
    context->save_for_backward({entries.offsets, entries.columns, entries.values});
    context->saved_data["in"] = sizes.in;
    context->saved_data["has_bias"] = bias.has_value();
    context->saved_data["cuda"] = workspace != nullptr;
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("sparse_linear");
    const variable_list saved = context->get_saved_variables();
    const Entries entries{.offsets = saved[0], .columns = saved[1], .values = saved[2]};
    const at::Tensor result_grad = grads[0].contiguous();
    const sparse_kernel::Sizes sizes{result_grad.size(0), context->saved_data["in"].toInt(), result_grad.size(1),
                                     entries.values.numel()};
    at::Tensor weight_grad;
    if (context->saved_data["cuda"].toBool()) {
      weight_grad = result_grad.new_zeros({sizes.in, sizes.out});
      sparse_kernel::weight_grad_cuda(
          {sizes, csr_of<int32_t>(entries), result_grad.const_data_ptr<float>(), weight_grad.data_ptr<float>()},
          current_stream(result_grad.device()));
    } else if (is_dense(sizes)) {
      weight_grad = result_grad.new_zeros({sizes.in, sizes.out});
      for_each_dense_block(entries, sizes, [&](int64_t top, const at::Tensor& block) {
        weight_grad.addmm_(block.t(), result_grad.narrow(0, top, block.size(0)));
      });
    } else {
      weight_grad = weight_grad_on_cpu(entries, result_grad, sizes);
    }
    return {weight_grad, context->saved_data["has_bias"].toBool() ? result_grad.sum(0) : at::Tensor(), {}, {}, {}};
  }
};

bool sparse_linear_agrees_with_twin(c10::Device device) {
  WholeNumbers numbers;
  const at::Tensor input =  // Some entries repeat.
      at::_sparse_coo_tensor_unsafe(numbers.between(0, 8, {2, 40}, at::kLong), numbers.between(-3, 3, {40}), {10, 30});
  return agrees_on(
      device, [](const Tensors& in) { return sparse_linear(in[0], in[1], in[2]); },
      [](const Tensors& in) { return sparse_linear_reference(in[0], in[1], in[2]); },
      {input, numbers.between(-3, 3, {30, 37}), numbers.between(-3, 3, {37})});
}

}  // namespace

at::Tensor SparseWorkspace::reserve(c10::Device device, int64_t bytes) {
  const auto allocate = [&](int64_t size) { return at::empty({size}, at::TensorOptions(device).dtype(at::kByte)); };
  const CudaStream stream = runs_cuda_kernels(device) ? current_stream(device) : nullptr;
  // A graph keeps the addresses that it saw, and this buffer may be replaced later.
  if (runs_cuda_kernels(device) && is_capturing(stream)) return allocate(bytes);
  const std::scoped_lock lock(mutex_);
  at::Tensor& buffer = buffers_[{device.index(), stream}];
  if (!buffer.defined() || buffer.numel() < bytes) buffer = allocate(bytes + (bytes / 2));
  return buffer;
}

at::Tensor sparse_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                         SparseWorkspace* workspace) {
  check_arguments(input, weight, bias);
  static SelfTest self_test("sparse_linear", sparse_linear_agrees_with_twin);
  const sparse_kernel::Sizes sizes{input.size(0), input.size(1), weight.size(1), input._nnz()};
  const bool cusparse_can =
      std::max({sizes.rows, sizes.in, sizes.entries}) < INT32_MAX && sizes.entries <= input.numel();
  const bool suits =
      input.scalar_type() == at::kFloat && sizes.rows > 0 && weight.numel() > 0 && (input.is_cpu() || cusparse_can);
  const Path path = suits ? choose_path(Kernel::kSparseLinear, input.device(), self_test) : Path::kTwin;
  if (path == Path::kTwin) {
    return named_twin("detr::sparse_linear", {input, weight, bias},
                      [&] { return sparse_linear_reference(input, weight, bias); });
  }

  const c10::DeviceGuard guard(input.device());
  const auto dense_bias = bias.defined() ? std::optional(bias.contiguous()) : std::nullopt;
  if (path == Path::kCuda) {
    SparseWorkspace own;
    return apply_function<FusedSparseLinear>(weight.contiguous(), dense_bias,
                                             prepared_on_device(sparse_kernel::entries_of(input), sizes), sizes,
                                             workspace != nullptr ? workspace : &own);
  }
  const Entries entries = with_offsets(sparse_kernel::entries_of(input), sizes.rows);
  return apply_function<FusedSparseLinear>(weight.contiguous(), dense_bias, entries, sizes,
                                           static_cast<SparseWorkspace*>(nullptr));
}

}  // namespace detr
