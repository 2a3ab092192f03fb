#include "tools/folder_run.h"

#include <unistd.h>

namespace detr::cli {

bool FolderRun::attempt(size_t i, const std::function<void()>& work) {
  std::string fault;
  try {
    work();
    return true;
  } catch (const Error& error) {
    fault = error.what();
  } catch (const std::exception& error) {
    fault = fmt::format("{}: {}", images_[i], describe(error));
  }
  deliver(i, [fault] { log_message(LogLevel::kError, fault); }, true);
  return false;
}

void FolderRun::deliver(size_t i, std::function<void()> report, bool failed) {
  in_order_.add(i, [this, failed, report = std::move(report)] {
    if (isatty(STDOUT_FILENO) != 0) log_message(LogLevel::kProgress, "");  // or the result would join its line
    report();
    failed_ += failed ? 1 : 0;
    ++reported_;
    if (images_.size() > 1)
      log_message(LogLevel::kProgress, fmt::format("{} of {} {}", reported_, images_.size(), unit_));
  });
}

void FolderRun::run(const std::function<void()>& work, const std::function<void()>& close) {
  const DeferredInterrupts deferred;
  bool interrupted = false;
  try {
    work();
  } catch (const Interrupted&) {
    interrupted = true;
  }
  if (images_.size() > 1) log_message(LogLevel::kProgress, "");
  if (reported_ > failed_) close();
  if (interrupted) {
    log_message(LogLevel::kInfo,
                fmt::format("Stopped after {} of {} {}, whose results are kept.", reported_, images_.size(), unit_));
    throw Interrupted();
  }
  if (failed_ > 0) throw AlreadyReported();
}

}  // namespace detr::cli
