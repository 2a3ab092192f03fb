#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/log.h"

namespace detr::test {

// Keeps all that is logged while it lives.
class CapturedLog {
 public:
  CapturedLog()
      : before_(set_log_sink([this](LogLevel level, std::string_view text) { messages.emplace_back(level, text); })) {}
  ~CapturedLog() { set_log_sink(before_); }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;

  mutable std::vector<std::pair<LogLevel, std::string>> messages;

 private:
  LogSink before_;
};

}  // namespace detr::test
