// How tensor code hands a stream to a .cu file, without either including the other's headers.
#pragma once

struct CUstream_st;

namespace c10 {
struct Device;
}

namespace detr {

using CudaStream = CUstream_st*;

// True for a GPU in a build with CUDA. The tests' emulator can also say so of the CPU.
bool runs_cuda_kernels(c10::Device device);

// Of a GPU, as in 75 for 7.5.
int compute_capability(c10::Device device);

// True for a GPU whose tensor cores take bfloat16: Ampere and later.
constexpr bool computes_bfloat16(int capability) { return capability >= 80; }
bool computes_bfloat16(c10::Device device);

// libtorch's current stream on `device`.
CudaStream current_stream(c10::Device device);

// True while `stream` records a CUDA graph, when nothing may wait for it.
bool is_capturing(CudaStream stream);

}  // namespace detr
