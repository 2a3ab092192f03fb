// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
#pragma once

struct __half {
  _Float16 value;
};

inline float __half2float(__half half) { return static_cast<float>(half.value); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
