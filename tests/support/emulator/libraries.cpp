// Stands in for the files that call CUDA's libraries. An emulated launch has finished when it returns.
#include <c10/core/Device.h>

#include <cstring>

#include "kernels/sparse_linear/launch.h"
#include "tests/support/emulator/emulator.h"

namespace {

bool takes_cpu_tensors = false;

}  // namespace

void emulator::take_cpu_tensors(bool taken) { takes_cpu_tensors = taken; }

namespace detr {

bool runs_cuda_kernels(c10::Device device) { return takes_cpu_tensors && device.is_cpu(); }

int compute_capability(c10::Device /*device*/) { return 75; }

bool computes_bfloat16(c10::Device /*device*/) { return false; }

CudaStream current_stream(c10::Device /*device*/) { return nullptr; }

bool is_capturing(CudaStream /*stream*/) { return false; }

// Reads all that cuSPARSE would, so that the sanitizer checks what our own kernel prepared.
void sparse_kernel::multiply_cusparse(const Product& args, const Workspace& workspace, CudaStream /*stream*/) {
  const auto [rows, in, out, entries] = args.sizes;
  if (args.sparse.offsets[0] != 0 || args.sparse.offsets[rows] != entries) throw emulator::Fault("bad row offsets");
  std::memset(workspace(entries + 1), 0, entries + 1);
  for (int64_t row = 0; row < rows; ++row) {
    for (int i = args.sparse.offsets[row]; i < args.sparse.offsets[row + 1]; ++i) {
      for (int64_t o = 0; o < out; ++o) {
        args.result[(row * out) + o] += args.sparse.values[i] * args.weight[(args.sparse.columns[i] * out) + o];
      }
    }
  }
}

}  // namespace detr
