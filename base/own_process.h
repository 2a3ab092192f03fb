// What the library may change only in a process that is its own.
#pragma once

namespace detr {

// Call once, first. Without it, as in someone else's program, malloc and signals are left alone.
void take_over_process();
bool is_own_process();

// Its part that tunes malloc.
void keep_freed_memory();

// From here on, freed buffers of any size are kept for the next step. For after the data set is read.
void keep_large_buffers();

}  // namespace detr
