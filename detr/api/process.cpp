#include "detr/runtime/process.h"

namespace detr {

void set_up_process(int threads) { start_runtime(threads); }

}  // namespace detr
