// Takes the place of the CUDA files in a build without CUDA, so that tensor code needs no #ifdef.
#include <c10/core/Device.h>

#include <stdexcept>

#include "kernels/deformable_attention/launch.h"
#include "kernels/fused_mlp/launch.h"
#include "kernels/linear_max/launch.h"
#include "kernels/max_pool_backward/launch.h"
#include "kernels/sparse_linear/launch.h"

// NOLINTBEGIN(readability-named-parameter)
namespace detr {
namespace {

[[noreturn]] void absent() { throw std::logic_error("this build has no CUDA."); }

}  // namespace

bool runs_cuda_kernels(c10::Device) { return false; }
int compute_capability(c10::Device) { absent(); }
bool computes_bfloat16(c10::Device) { return false; }
CudaStream current_stream(c10::Device) { absent(); }
bool is_capturing(CudaStream) { absent(); }

void deformable_kernel::forward_cuda(const Sampling&, CudaStream) { absent(); }
void deformable_kernel::backward_cuda(const Sampling&, CudaStream) { absent(); }
void linear_max_kernel::forward_cuda(const Forward&, int64_t, CudaStream) { absent(); }
void linear_max_kernel::backward_cuda(const Backward&, int64_t, int64_t, CudaStream) { absent(); }
void mlp_kernel::chain_cuda(const Chain&, Method, CudaStream) { absent(); }
void sparse_kernel::prepare_cuda(const Prepare&, CudaStream) { absent(); }
void sparse_kernel::multiply_cusparse(const Product&, const Workspace&, CudaStream) { absent(); }
void sparse_kernel::weight_grad_cuda(const WeightGrad&, CudaStream) { absent(); }
void pool_kernel::forward_cuda(const Forward&, CudaStream) { absent(); }
void pool_kernel::backward_cuda(const Backward&, CudaStream) { absent(); }

}  // namespace detr
// NOLINTEND(readability-named-parameter)
