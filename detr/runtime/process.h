// The process's threads, memory and signals.
#pragma once

#include "detr/process.h"

namespace detr {

// Call once, first. 0 threads: one for each core that the process may use. Without it, as in someone
// else's program, malloc and signals are left alone.
void start_runtime(int threads);

// From here on, freed buffers of any size are kept for the next step. For after the data set is read.
void keep_large_buffers();

bool was_interrupted();
void stop_if_interrupted();

}  // namespace detr
