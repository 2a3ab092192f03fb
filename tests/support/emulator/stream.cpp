// Stands in for kernels/cuda/stream.cpp: an emulated launch has finished when it returns.
#include "kernels/cuda/stream.h"

#include <c10/core/Device.h>

namespace detr {

CudaStream current_stream(c10::Device /*device*/) { return nullptr; }

bool is_capturing(CudaStream /*stream*/) { return false; }

}  // namespace detr
