// Files for tests: the outside data that is not in the repository, and errors that name a file.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>

#include "base/temporary_folder.h"

namespace detr::test {

// Tests run in the repository's root.
inline fs::path shared_file(const fs::path& name) {
  const char* folder = std::getenv("DETR_SHARED");
  return (folder != nullptr ? folder : "../shared") / name;
}

// For EXPECT_THAT on a lambda.
inline auto is_refused_with(const std::string& part) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(part));
}

}  // namespace detr::test
