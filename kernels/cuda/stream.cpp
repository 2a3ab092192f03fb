#include "kernels/cuda/stream.h"

#include <ATen/cuda/CUDAContextLight.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

namespace detr {

bool runs_cuda_kernels(c10::Device device) { return device.is_cuda(); }

int compute_capability(c10::Device device) {
  const cudaDeviceProp* properties = at::cuda::getDeviceProperties(device.index());
  return (10 * properties->major) + properties->minor;
}

bool computes_bfloat16(c10::Device device) { return device.is_cuda() && computes_bfloat16(compute_capability(device)); }

CudaStream current_stream(c10::Device device) { return c10::cuda::getCurrentCUDAStream(device.index()).stream(); }

bool is_capturing(CudaStream stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  C10_CUDA_CHECK(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

}  // namespace detr
