// Jobs in forked processes, so that they share no lock, and a crash or a hang costs only its own job.
#pragma once

#include <functional>
#include <string>

namespace detr {

struct JobResult {
  std::string bytes;
  std::string mishap;  // what became of its worker instead, such as "crashed (Segmentation fault)"

  [[nodiscard]] std::string error_of(const std::string& input) const {
    return input + ": the process that was reading it " + mishap + '.';
  }
};

struct Jobs {
  size_t count = 0;
  int workers = 1;
  double timeout = 0;           // in seconds, for a job that makes no headway
  std::function<void()> start;  // runs first in each worker
  // Runs in a worker, which gets its jobs in rising order. What it logs is dropped, and it must not throw.
  std::function<std::string(size_t job)> work;
  // Once two such jobs have hung, those like them that come next are given up.
  std::function<bool(size_t, size_t)> are_alike;
};

// Gives each result to `take`, in order and on this thread. After an interrupt it finishes the jobs in hand, and throws
// Interrupted. No worker outlives the call, or this process. Where none can be forked, this thread does the work.
void run_in_workers(const Jobs& jobs, const std::function<void(size_t job, JobResult)>& take);

}  // namespace detr
