#include <sanitizer/asan_interface.h>

// libtorch never frees its registries. Each of a block's fibers would get megabytes of stack for finding use
// after return. CUDA's runtime maps memory where the sanitizer keeps a gap. A report must not pass for the
// status of a refused file.
extern "C" const char* __asan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "detect_leaks=0:detect_stack_use_after_return=0:protect_shadow_gap=0:exitcode=99:hard_rss_limit_mb=6000";
}

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __ubsan_default_options() { return "exitcode=99"; }
