// What a test may set or watch outside the code under test.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"

namespace detr::test {

// Sets environment variables for as long as it lives.
class Variables {
 public:
  explicit Variables(const std::map<std::string, std::string>& values) {
    for (const auto& [name, value] : values) {
      const char* old = std::getenv(name.c_str());
      before_[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
      setenv(name.c_str(), value.c_str(), /*replace=*/1);
    }
  }
  ~Variables() {
    for (const auto& [name, value] : before_) {
      unsetenv(name.c_str());
      if (value) setenv(name.c_str(), value->c_str(), /*replace=*/1);
    }
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

// Each warning that `call` prints.
inline std::vector<std::string> warnings_of(const std::function<void()>& call) {
  constexpr std::string_view kStart = "warning: ";
  testing::internal::CaptureStderr();
  EXPECT_NO_THROW(call());
  const std::string text = testing::internal::GetCapturedStderr();
  std::vector<std::string> warnings;
  for (size_t at = text.find(kStart); at != std::string::npos;) {
    const size_t next = text.find(kStart, at + 1);
    warnings.push_back(text.substr(at, next - at));
    at = next;
  }
  return warnings;
}

inline auto throws_error_with(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace detr::test
