#include "base/interrupts.h"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/own_process.h"

namespace detr {
namespace {

std::atomic<bool> interrupted{false};

void note_interrupt(int signal) {
  // Schedulers and `timeout` send SIGTERM to both the process and its group.
  if (interrupted.exchange(true) && signal == SIGINT) _Exit(128 + signal);
}

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  if (!is_own_process()) return;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) earlier_handlers_[signal] = std::signal(signal, note_interrupt);
  if (earlier_handlers_[SIGHUP] == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // as `nohup` leaves it
  earlier_handlers_[SIGPIPE] = std::signal(SIGPIPE, SIG_IGN);
}

DeferredInterrupts::~DeferredInterrupts() {
  for (const auto& [signal, handler] : earlier_handlers_) std::signal(signal, handler);
  interrupted = false;
}

void interrupt() { interrupted = true; }

bool was_interrupted() { return interrupted; }

void stop_if_interrupted() {
  if (interrupted) throw Interrupted();
}

}  // namespace detr
