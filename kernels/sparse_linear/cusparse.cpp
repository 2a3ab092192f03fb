// The forward product through cuSPARSE's generic SpMM.
#include <ATen/cuda/CUDAContextLight.h>
#include <c10/util/Exception.h>
#include <cusparse.h>

#include <memory>

#include "kernels/sparse_linear/launch.h"

namespace detr::sparse_kernel {
namespace {

void check(cusparseStatus_t status) {
  TORCH_CHECK(status == CUSPARSE_STATUS_SUCCESS, "sparse_linear: cuSPARSE failed: ", cusparseGetErrorString(status));
}

}  // namespace

// libtorch's handle is already set to the current stream.
void multiply_cusparse(const Product& args, const Workspace& workspace, CudaStream /*stream*/) {
  const auto [rows, in, out, entries] = args.sizes;
  if (entries == 0) return;
  cusparseConstSpMatDescr_t input = nullptr;
  check(cusparseCreateConstCsr(&input, rows, in, entries, args.sparse.offsets, args.sparse.columns, args.sparse.values,
                               CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
  const std::shared_ptr<const void> input_owner(input, cusparseDestroySpMat);
  cusparseConstDnMatDescr_t weight = nullptr;
  check(cusparseCreateConstDnMat(&weight, in, out, out, args.weight, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  const std::shared_ptr<const void> weight_owner(weight, cusparseDestroyDnMat);
  cusparseDnMatDescr_t result = nullptr;
  check(cusparseCreateDnMat(&result, rows, out, out, args.result, CUDA_R_32F, CUSPARSE_ORDER_ROW));
  const std::shared_ptr<const void> result_owner(result, cusparseDestroyDnMat);

  cusparseHandle_t handle = at::cuda::getCurrentCUDASparseHandle();
  constexpr cusparseOperation_t kAsIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
  constexpr cusparseSpMMAlg_t kForRowMajor = CUSPARSE_SPMM_CSR_ALG2;
  const float one = 1;
  size_t bytes = 0;
  check(cusparseSpMM_bufferSize(handle, kAsIs, kAsIs, &one, input, weight, &one, result, CUDA_R_32F, kForRowMajor,
                                &bytes));
  check(cusparseSpMM(handle, kAsIs, kAsIs, &one, input, weight, &one, result, CUDA_R_32F, kForRowMajor,
                     workspace(bytes)));
}

}  // namespace detr::sparse_kernel
