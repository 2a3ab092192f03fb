#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <ATen/ops/_sparse_csr_tensor_unsafe.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/tensor.h>

#include <cmath>

#include "kernels/sparse_linear/sparse_linear.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

at::Tensor sparse(const Tensors& in) { return sparse_linear(in[0], in[1], in[2]); }

// libtorch's own conversion, so that a fault in reading the entries cannot hide on both sides.
at::Tensor dense(const Tensors& in) {
  const at::Tensor product = in[0].to_dense().mm(in[1]);
  return in[2].defined() ? product.add(in[2]) : product;
}

TEST_P(KernelSuite, SparseLinearEqualsADenseProduct) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    const int64_t rows = random_.integer(1, 30);
    const int64_t in = random_.integer(1, 60);
    const int64_t out = random_.integer(1, 150);
    const auto entries =
        round == 1 ? 0 : static_cast<int64_t>(random_.uniform(0, 0.4) * static_cast<double>(rows * in));
    // In no order, and with repeats.
    const at::Tensor row = at::randint(rows, {entries}, at::kLong);
    const at::Tensor column = at::randint(in, {entries}, at::kLong);
    const at::Tensor values = whole(3, {entries});
    const at::Tensor offsets = at::_convert_indices_from_coo_to_csr(std::get<0>(row.sort()), rows);
    const at::ScalarType index = round % 4 == 0 ? at::kInt : at::kLong;
    const at::Tensor input = round % 2 == 0
                                 ? at::_sparse_csr_tensor_unsafe(offsets.to(index), column.to(index), values,
                                                                 {rows, in}, values.options().layout(at::kSparseCsr))
                                 : at::_sparse_coo_tensor_unsafe(at::stack({row, column}), values, {rows, in});
    const Tensors inputs = {input, whole(3, {out, in}).t(), random_.chance(0.7) ? whole(3, {out}) : at::Tensor()};
    expect_like_twin(Kernel::kSparseLinear, sparse, dense, inputs, 0);
    EXPECT_TRUE(sparse_linear_reference(inputs[0], inputs[1], inputs[2]).equal(dense(inputs)));
  }
}

TEST_P(KernelSuite, SparseLinearKeepsANanAndABadIndexToTheirRow) {
  const auto run = [](int64_t row, int64_t column, float value) {
    const at::Tensor input =
        at::_sparse_coo_tensor_unsafe(on_device(at::tensor(at::IntArrayRef{0, row, 4, column}).view({2, 2})),
                                      on_device(at::tensor({2.F, value})), {3, 50});
    return sparse_linear(input, on_device(at::ones({50, 1}))).flatten();
  };
  GetParam().each_way([&] {
    EXPECT_TRUE(is_close(run(2, 7, NAN), at::tensor({2.F, 0.F, NAN}), 0));
    for (const auto& [row, column] : {std::pair(2, 50), {2, -1}, {3, 7}}) {
      if (GetParam().runs_cuda) {
        EXPECT_TRUE(is_close(run(row, column, 1), at::tensor({2.F, 0.F, NAN}), 0));
      } else {
        EXPECT_THROW(run(row, column, 1), c10::ValueError);
      }
    }
  });
}

}  // namespace
}  // namespace detr::test
