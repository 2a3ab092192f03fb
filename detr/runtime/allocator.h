#pragma once

namespace detr {

// Has libtorch take the CPU's tensors from malloc. Its own way, posix_memalign, leaves scraps in glibc's heap that
// come to cost a tenth of a small model's training step.
void allocate_tensors_by_malloc();

}  // namespace detr
