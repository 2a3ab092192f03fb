#include "detr/process.h"

#include <ATen/Parallel.h>

#include "base/threads.h"
#include "detr/runtime/tasks.h"
#include "detr/runtime/warnings.h"

namespace detr {

int thread_count() { return at::get_num_threads(); }

void set_thread_count(int threads) { at::set_num_threads(threads); }

void for_each_image(size_t count, const std::function<void(size_t)>& work) {
  for_each_task(static_cast<int64_t>(count), [&](int64_t i) {
    const LoggedWarnings logged;
    const SharingOut shared(count > 1);
    stop_if_interrupted();
    work(i);
  });
}

std::string describe(const std::exception& error) {
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  return describe_failure(Error(torch_error != nullptr ? torch_error->what_without_backtrace() : error.what()));
}

}  // namespace detr
