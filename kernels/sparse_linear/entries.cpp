#include "kernels/sparse_linear/entries.h"

#include <ATen/Parallel.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/searchsorted.h>

#include <algorithm>
#include <span>

#include "kernels/cuda/stream.h"

namespace detr::sparse_kernel {
namespace {

std::span<const int64_t> span_of(const at::Tensor& indices) {
  return {indices.const_data_ptr<int64_t>(), static_cast<size_t>(indices.numel())};
}

void check_range(const at::Tensor& indices, int64_t size, const char* kind) {
  const auto either = [](int64_t a, int64_t b) { return a | b; };
  const auto signs_of = [&](int64_t first, int64_t last, int64_t signs) {
    // Without a branch, so that it runs on vectors.
    for (const int64_t index : span_of(indices).subspan(first, last - first)) {
      signs |= index | (size - 1 - (index & INT64_MAX));
    }
    return signs;
  };
  const int64_t signs = at::parallel_reduce(0, indices.numel(), 1 << 15, int64_t{0}, signs_of, either);
  for (int64_t entry = 0; signs < 0 && entry < indices.numel(); ++entry) {
    const int64_t index = span_of(indices)[entry];
    TORCH_CHECK_VALUE(index >= 0 && index < size, "sparse_linear: entry ", entry, " has ", kind, " ", index,
                      "; expected 0 to ", size - 1);
  }
}

}  // namespace

Entries entries_of(const at::Tensor& input) {
  const auto indices = [](const at::Tensor& tensor) { return tensor.to(at::kLong).contiguous(); };
  const bool csr = input.layout() == at::kSparseCsr;
  Entries entries =
      csr ? Entries{indices(input.crow_indices()), {}, indices(input.col_indices()), input.values().contiguous()}
          : Entries{{}, indices(input._indices()[0]), indices(input._indices()[1]), input._values().contiguous()};
  const int64_t count = entries.values.numel();
  TORCH_CHECK_VALUE(entries.columns.numel() == count && (!csr || entries.offsets.numel() == input.size(0) + 1),
                    "sparse_linear: expected a column for each value, and one more row offset than rows");
  if (!input.is_cpu() || runs_cuda_kernels(input.device())) return entries;
  check_range(entries.columns, input.size(1), "column");
  if (csr) {
    const std::span offsets = span_of(entries.offsets);
    TORCH_CHECK_VALUE(offsets.front() == 0 && offsets.back() == count && std::ranges::is_sorted(offsets),
                      "sparse_linear: expected row offsets that rise from 0 to ", count);
  } else {
    check_range(entries.rows, input.size(0), "row");
  }
  return entries;
}

at::Tensor rows_of(const Entries& entries) {
  if (entries.rows.defined()) return entries.rows;
  return at::searchsorted(entries.offsets, at::arange(entries.columns.numel(), entries.columns.options()),
                          /*out_int32=*/false, /*right=*/true)
      .sub_(1);
}

Entries sorted_by_row(const Entries& entries) {
  if (!entries.rows.defined()) return {entries.offsets, rows_of(entries), entries.columns, entries.values};
  if (entries.rows.is_cpu() && std::ranges::is_sorted(span_of(entries.rows))) return entries;
  const auto [rows, order] = entries.rows.sort(/*stable=*/true, 0, /*descending=*/false);
  return {{}, rows, entries.columns.index_select(0, order), entries.values.index_select(0, order)};
}

}  // namespace detr::sparse_kernel
