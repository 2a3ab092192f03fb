// libFuzzer's entry, for `./run fuzz`.
#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view bytes(data, size);
  detr::test::read_or_refuse(detr::is_pth(bytes) ? detr::index_pth : detr::index_safetensors, bytes);
  return 0;
}
