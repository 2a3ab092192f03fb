// One forked worker, and what passes between it and its parent.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace detr {

// It runs none of its parent's signal handlers, exit handlers or log sink, and dies with the thread that made it.
class WorkerProcess {
 public:
  WorkerProcess(const std::function<void()>& start, const std::function<std::string(size_t job)>& work);
  ~WorkerProcess();
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;

  [[nodiscard]] bool has_started() const { return id_ > 0; }
  [[nodiscard]] int socket() const { return socket_; }  // to poll

  // One at a time.
  void give(size_t job) const;

  // Takes what it has sent, without waiting. False if it has died.
  bool receive();

  // Once all of it has been received.
  std::optional<std::string> result();

  // Kills it if it lives, and says how it ended, such as "crashed (Segmentation fault)".
  std::string end();

 private:
  pid_t id_ = 0;
  int socket_ = -1;
  std::string received_;
};

// In a worker, tells its parent that the job is slow but does not hang. Elsewhere it does nothing.
void report_headway();

}  // namespace detr
