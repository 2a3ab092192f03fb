#include "detr/runtime/thread_groups.h"

#include <ATen/Parallel.h>
#include <c10/util/ScopeExit.h>

#include <future>
#include <semaphore>
#include <thread>
#include <utility>

#include "detr/runtime/warnings.h"

namespace detr {
namespace {

thread_local ThreadGroups* groups_led_here = nullptr;

}  // namespace

class ThreadGroups::Leader {
 public:
  Leader() = default;
  ~Leader() {
    job_ = {};
    given_.release();
  }
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  // Once the job before has ended.
  std::future<void> start(std::function<void()> work) {
    job_ = std::packaged_task<void()>(std::move(work));
    std::future<void> ended = job_.get_future();
    given_.release();
    return ended;
  }

 private:
  void serve() {
    const LoggedWarnings logged;
    for (given_.acquire(); job_.valid(); given_.acquire()) std::exchange(job_, {})();
  }

  std::packaged_task<void()> job_;
  std::binary_semaphore given_{0};
  std::jthread thread_{[this] { serve(); }};
};

ThreadGroups::ThreadGroups(int64_t groups, int threads_each) {
  const int own = at::get_num_threads();
  for (int64_t i = 0; i < groups; ++i) {
    const auto set_threads = [threads_each] {
      // On first use, libtorch and this program each set a thread's count, which would undo ours.
      at::get_num_threads();
      at::internal::lazy_init_num_threads();
      at::set_num_threads(threads_each);
    };
    leaders_.emplace_back(std::make_unique<Leader>())->start(set_threads).get();
  }
  at::set_num_threads(own);  // which is also the count that new threads get
}

ThreadGroups::~ThreadGroups() = default;

void ThreadGroups::lead(const std::function<void()>& work) {
  const auto as_first = [&] {
    groups_led_here = this;
    work();
  };
  leaders_[0]->start(as_first).get();
}

void ThreadGroups::in_each(const std::function<void(int64_t)>& work) {
  groups_led_here = nullptr;
  std::vector<std::future<void>> others;
  const auto wait_for_others = c10::make_scope_exit([&] {
    for (const std::future<void>& other : others) {
      if (other.valid()) other.wait();
    }
    groups_led_here = this;
  });
  for (int64_t group = 1; group < size(); ++group)
    others.push_back(leaders_[group]->start([&work, group] { work(group); }));
  work(0);
  for (std::future<void>& other : others) other.get();
}

ThreadGroups* ThreadGroups::led_here() { return groups_led_here; }

}  // namespace detr
