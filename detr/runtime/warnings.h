// libtorch's warnings, among them those of our kernels, which cannot depend on the log.
#pragma once

namespace c10 {
class WarningHandler;
}

namespace detr {

// While one lives, they go to the log sink. libtorch keeps a handler for each thread, so each needs its own.
class LoggedWarnings {
 public:
  LoggedWarnings();
  ~LoggedWarnings();
  LoggedWarnings(const LoggedWarnings&) = delete;
  LoggedWarnings& operator=(const LoggedWarnings&) = delete;

 private:
  c10::WarningHandler* before_;
};

}  // namespace detr
