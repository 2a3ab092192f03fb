// Public API: where the library's progress, notes and warnings go. Link detr::data or detr::detr.
//
// By default they go to standard error. Only OpenCV and its codecs write there by themselves, about an image that they
// cannot read or write.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace detr {

enum class LogLevel : uint8_t {
  kProgress,  // one line that takes the place of the last, a few times a second; an empty one says that the work is
              // over
  kInfo,
  kWarning,
  kError,
};

// The text may have several lines, and has no other control characters, no prefix and no final newline. Calls come
// from any thread, one at a time. A sink must not throw.
using LogSink = std::function<void(LogLevel level, std::string_view text)>;

// For the whole process; an empty sink restores the default. Returns the sink that it replaces, which the new one may
// call, and which the library no longer does.
LogSink set_log_sink(LogSink sink);

// With "?" for each control character but the newline, so that users' names and texts cannot drive a terminal.
std::string printable(std::string_view text);

// Gives a message to the sink.
void log_message(LogLevel level, std::string_view text);

struct Message {
  LogLevel level;
  std::string text;
};

// While one lives, what this thread logs is added to `held` instead, so that it can stay with one image's result.
class HeldMessages {
 public:
  explicit HeldMessages(std::vector<Message>& held);
  ~HeldMessages();
  HeldMessages(const HeldMessages&) = delete;
  HeldMessages& operator=(const HeldMessages&) = delete;

 private:
  std::vector<Message>* outer_;
};

}  // namespace detr
