#include "base/workers.h"

#include <poll.h>

#include <algorithm>
#include <list>
#include <map>
#include <optional>

#include "base/forks.h"
#include "base/interrupts.h"
#include "base/messages.h"
#include "base/stopwatch.h"
#include "base/worker_process.h"

namespace detr {
namespace {

// The others go on past a slow job until their waiting results take so many bytes.
constexpr size_t kMostWaitingBytes = 32 << 20;

// No turn of the loop counts for more, so that time spent suspended, or on a full pipe, runs no job out.
constexpr int kTurnMilliseconds = 100;

class WorkerPool {
 public:
  explicit WorkerPool(const Jobs& jobs) : jobs_(jobs), most_(std::max(jobs.workers, 1)) {}

  void run(const std::function<void(size_t, JobResult)>& take) {
    for (size_t taken = 0; taken < jobs_.count;) {
      hand_out();
      if (taken == next_) throw Interrupted();
      if (!waiting_.contains(taken)) {
        listen(kTurnMilliseconds);
        continue;
      }
      JobResult result = std::move(waiting_.extract(taken).mapped());
      waiting_bytes_ -= result.bytes.size();
      take(taken++, std::move(result));
      listen(0);
    }
  }

 private:
  struct Hand {
    explicit Hand(const Jobs& jobs) : process(jobs.start, jobs.work) {}

    WorkerProcess process;
    std::optional<size_t> job;
    double silent_seconds = 0;
  };

  void hand_out() {
    while (next_ < jobs_.count && waiting_bytes_ < kMostWaitingBytes && !was_interrupted()) {
      Hand* hand = free_hand();
      if (hand == nullptr) break;
      hand->job = next_;
      hand->silent_seconds = 0;
      hand->process.give(next_++);
    }
    if (most_ > 0 || next_ == jobs_.count || !waiting_.empty() || was_interrupted()) return;
    const NoFork working;
    keep(next_, {jobs_.work(next_)});
    ++next_;
  }

  Hand* free_hand() {
    const auto idle = std::ranges::find_if(hands_, [](const Hand& hand) { return !hand.job; });
    if (idle != hands_.end()) return &*idle;
    if (hands_.size() >= most_) return nullptr;
    if (hands_.emplace_back(jobs_).process.has_started()) return &hands_.back();
    hands_.pop_back();
    most_ = hands_.size();
    return nullptr;
  }

  void listen(int milliseconds) {
    std::vector<pollfd> sockets;
    for (const Hand& hand : hands_) sockets.push_back({hand.process.socket(), POLLIN, 0});
    poll(sockets.data(), sockets.size(), milliseconds);
    const double seconds = std::min(std::exchange(turn_, {}).seconds(), 2e-3 * kTurnMilliseconds);
    auto socket = sockets.begin();
    for (auto hand = hands_.begin(); hand != hands_.end(); ++socket) {
      const bool goes_on = socket->revents != 0 ? hear(*hand) : wait_for(*hand, seconds);
      hand = goes_on ? std::next(hand) : hands_.erase(hand);
    }
  }

  bool hear(Hand& hand) {
    hand.silent_seconds = 0;
    const bool is_alive = hand.process.receive();
    if (!hand.job) return is_alive;
    if (std::optional<std::string> bytes = hand.process.result()) {
      keep(*hand.job, {std::move(*bytes)});
      hand.job.reset();
    } else if (!is_alive) {
      keep(*hand.job, {.mishap = hand.process.end()});
    }
    return is_alive;
  }

  bool wait_for(Hand& hand, double seconds) {
    hand.silent_seconds += seconds;
    if (!hand.job || hand.silent_seconds <= jobs_.timeout) return true;
    const size_t job = *hand.job;
    keep(job, {.mishap = fmt::format("made no headway for {} seconds, and was stopped. --timeout gives it longer",
                                     jobs_.timeout)});
    const std::optional<size_t> before = std::exchange(last_hung_, job);
    if (!before || !jobs_.are_alike || !jobs_.are_alike(*before, job)) return false;
    while (next_ < jobs_.count && jobs_.are_alike(job, next_))
      keep(next_++, {.mishap = "hung twice in this document, so the rest was given up. --timeout gives it longer"});
    return false;
  }

  void keep(size_t job, JobResult result) {
    waiting_bytes_ += result.bytes.size();
    waiting_.emplace(job, std::move(result));
  }

  const Jobs& jobs_;
  size_t most_;
  std::list<Hand> hands_;
  std::map<size_t, JobResult> waiting_;
  size_t next_ = 0, waiting_bytes_ = 0;
  std::optional<size_t> last_hung_;
  Stopwatch turn_;
};

}  // namespace

void run_in_workers(const Jobs& jobs, const std::function<void(size_t, JobResult)>& take) {
  WorkerPool(jobs).run(take);
}

}  // namespace detr
