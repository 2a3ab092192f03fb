// A sparse matrix's entries, whichever layout holds them.
#pragma once

#include <ATen/core/Tensor.h>

namespace detr::sparse_kernel {

// Contiguous, with int64 indices. CSR has `offsets` and COO has `rows`.
struct Entries {
  at::Tensor offsets, rows, columns, values;
};

// On the CPU, throws if an index is out of range.
Entries entries_of(const at::Tensor& input);

// The row of each entry.
at::Tensor rows_of(const Entries& entries);

// With `rows` in rising order. Entries of one row keep their order.
Entries sorted_by_row(const Entries& entries);

}  // namespace detr::sparse_kernel
