#include "base/log.h"

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "base/messages.h"
#include "base/stopwatch.h"

namespace detr {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";
constexpr double kSecondsBetweenProgressLines = 30;

// Later lines are indented under the first.
std::string as_lines(LogLevel level, std::string_view text) {
  std::string lines;
  if (level == LogLevel::kWarning) lines = "warning: ";
  if (level == LogLevel::kError) lines = "error: ";
  const size_t indent = lines.size();
  for (const char character : text) {
    lines += character;
    if (character == '\n') lines.append(indent, ' ');
  }
  return lines + '\n';
}

// On a terminal, progress redraws one line. In a file it is a line every half minute.
class StandardError {
 public:
  void operator()(LogLevel level, std::string_view text) {
    std::string output;
    if (stderr_is_terminal()) {
      output = std::string(kClearLine) + (level == LogLevel::kProgress ? std::string(text) : as_lines(level, text));
    } else if (level != LogLevel::kProgress || is_due(text)) {
      output = as_lines(level, text);
    }
    std::fputs(output.c_str(), stderr);
  }

 private:
  bool is_due(std::string_view progress) {
    if (progress.empty()) {
      since_progress_.reset();
      return false;
    }
    const bool due = since_progress_ && since_progress_->seconds() >= kSecondsBetweenProgressLines;
    if (due || !since_progress_) since_progress_ = Stopwatch();
    return due;
  }

  std::optional<Stopwatch> since_progress_;
};

// Recursive and shared, so that a sink may log, or replace itself.
struct CurrentSink {
  std::recursive_mutex mutex;
  std::shared_ptr<LogSink> sink = std::make_shared<LogSink>(StandardError());
};

CurrentSink& current_sink() {
  static auto* const current = new CurrentSink;  // never destroyed: a static object may log as the program ends
  return *current;
}

thread_local std::vector<Message>* held_messages = nullptr;

}  // namespace

HeldMessages::HeldMessages(std::vector<Message>& held) : outer_(std::exchange(held_messages, &held)) {}

HeldMessages::~HeldMessages() { held_messages = outer_; }

LogSink set_log_sink(LogSink sink) {
  if (!sink) sink = StandardError();
  const std::scoped_lock lock(current_sink().mutex);
  return *std::exchange(current_sink().sink, std::make_shared<LogSink>(std::move(sink)));
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char byte : text) {
    const auto code = static_cast<unsigned char>(byte);
    const bool upper_control = code >= 0x80 && code < 0xA0 && safe.ends_with('\xC2');
    if (upper_control) safe.pop_back();
    safe += upper_control || code == 0x7F || (code < ' ' && code != '\n') ? '?' : byte;
  }
  return safe;
}

void log_message(LogLevel level, std::string_view text) {
  const std::string safe = printable(text);
  if (held_messages != nullptr && level != LogLevel::kProgress) {
    held_messages->push_back({level, safe});
    return;
  }
  const std::scoped_lock lock(current_sink().mutex);
  const std::shared_ptr<LogSink> sink = current_sink().sink;
  (*sink)(level, safe);
}

}  // namespace detr
