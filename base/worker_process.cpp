#include "base/worker_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/byte_writer.h"
#include "base/forks.h"
#include "base/log.h"

namespace detr {
namespace {

// For each job a worker sends any number of the first, then the second, a size, and so many bytes.
constexpr char kHeadwayMark = '.';
constexpr char kResultMark = '=';

int socket_to_parent = -1;

// Unlike a pipe, a socket need not raise SIGPIPE in a program that is not ours.
void send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

// A signal that the parent handles, such as Ctrl-C, is the parent's to act on. A worker's own faults must end it.
void drop_signal_handlers() {
  constexpr std::array kOwn = {SIGABRT, SIGBUS, SIGCHLD, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    if (std::ranges::count(kOwn, number) > 0) {
      std::signal(number, SIG_DFL);
    } else if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_DFL) {
      std::signal(number, SIG_IGN);
    }
  }
}

// Or whoever reads from the parent's pipes and sockets would not see them close. Their numbers stay taken.
void let_go_of_connections() {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unlisted)) {
    const int file = std::stoi(entry.path().filename());
    struct stat status{};
    if (file <= STDERR_FILENO || file == socket_to_parent || fstat(file, &status) != 0) continue;
    if (S_ISSOCK(status.st_mode) || (S_ISFIFO(status.st_mode) && (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY))
      dup3(nothing, file, O_CLOEXEC);
  }
}

[[noreturn]] void serve_parent(pid_t parent, const sigset_t& blocked, const std::function<void()>& start,
                               const std::function<std::string(size_t)>& work) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  try {
    drop_signal_handlers();
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    let_go_of_connections();
    std::vector<Message> dropped;
    const HeldMessages held(dropped);
    if (start) start();
    for (size_t job = 0; TEMP_FAILURE_RETRY(recv(socket_to_parent, &job, sizeof job, MSG_WAITALL)) == sizeof job;) {
      const std::string result = work(job);
      send_all(socket_to_parent, kResultMark + bytes_of(result.size()) + result);
    }
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

WorkerProcess::WorkerProcess(const std::function<void()>& start, const std::function<std::string(size_t)>& work) {
  when_safe_to_fork([&] {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    sigset_t all;
    sigset_t blocked;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &blocked);
    const pid_t parent = getpid();
    id_ = fork();
    if (id_ == 0) {
      socket_to_parent = ends[1];
      serve_parent(parent, blocked, start, work);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
    close(ends[1]);
    socket_ = ends[0];
  });
}

WorkerProcess::~WorkerProcess() {
  if (has_started()) end();
  if (socket_ >= 0) close(socket_);
}

void WorkerProcess::give(size_t job) const { send_all(socket_, bytes_of(job)); }

bool WorkerProcess::receive() {
  std::array<char, 1U << 16U> buffer;  // NOLINT(*-member-init): recv fills it
  for (;;) {
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size <= 0) return size < 0 && (errno == EAGAIN || errno == EINTR);
    received_.append(buffer.data(), size);
  }
}

std::optional<std::string> WorkerProcess::result() {
  received_.erase(0, received_.find(kResultMark));
  size_t size = 0;
  constexpr size_t kHead = 1 + sizeof size;
  if (received_.size() < kHead) return std::nullopt;
  std::memcpy(&size, &received_[1], sizeof size);
  if (received_.size() - kHead < size) return std::nullopt;
  return std::exchange(received_, {}).substr(kHead);
}

// A host that reaps every child leaves no status, and the id may then be another process's.
std::string WorkerProcess::end() {
  const pid_t id = std::exchange(id_, 0);
  int status = 0;
  pid_t ended = waitpid(id, &status, WNOHANG);
  if (ended == 0) {
    kill(id, SIGKILL);
    ended = static_cast<pid_t>(TEMP_FAILURE_RETRY(waitpid(id, &status, 0)));
  }
  if (ended != id) return "died";
  if (!WIFSIGNALED(status)) return fmt::format("ended with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) return "was killed, perhaps for want of memory. Fewer --threads need less";
  return fmt::format("crashed ({})", strsignal(WTERMSIG(status)));  // NOLINT(concurrency-mt-unsafe): glibc's is safe
}

void report_headway() {
  if (socket_to_parent >= 0) send_all(socket_to_parent, {&kHeadwayMark, 1});
}

}  // namespace detr
