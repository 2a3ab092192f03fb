#include "base/forks.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "base/stopwatch.h"

namespace detr {
namespace {

// Each side says that it is there before it looks for the other.
std::atomic<int> threads_at_work{0};
std::atomic<bool> fork_is_due{false};
thread_local int no_fork_depth = 0;

// The host may fork too, and its child has only the one thread.
[[maybe_unused]] const int forgets_other_threads = pthread_atfork(nullptr, nullptr, [] {
  threads_at_work = no_fork_depth > 0 ? 1 : 0;
  fork_is_due = false;
});

void pause_briefly() { std::this_thread::sleep_for(std::chrono::microseconds(200)); }

}  // namespace

NoFork::NoFork() {
  if (no_fork_depth++ > 0) return;
  for (++threads_at_work; fork_is_due; ++threads_at_work) {
    --threads_at_work;
    while (fork_is_due) pause_briefly();
  }
}

NoFork::~NoFork() {
  if (--no_fork_depth == 0) --threads_at_work;
}

bool when_safe_to_fork(const std::function<void()>& fork) {
  constexpr double kLongestWait = 20;  // in seconds
  if (no_fork_depth > 0) return false;
  struct Turn {
    Turn() {
      while (fork_is_due.exchange(true)) pause_briefly();
      ++no_fork_depth;  // so that nothing within waits for the turn to end
    }
    ~Turn() {
      --no_fork_depth;
      fork_is_due = false;
    }
  } const turn;
  for (const Stopwatch waited; threads_at_work > 0; pause_briefly()) {
    if (waited.seconds() > kLongestWait) return false;
  }
  fork();
  return true;
}

}  // namespace detr
