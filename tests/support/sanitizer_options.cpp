#include <sanitizer/asan_interface.h>

// libtorch never frees its registries. Each of a block's fibers would get megabytes of stack for finding use
// after return. CUDA's runtime maps memory where the sanitizer keeps a gap.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "detect_leaks=0:detect_stack_use_after_return=0:protect_shadow_gap=0";
}
