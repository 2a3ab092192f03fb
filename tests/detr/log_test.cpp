#include "base/log.h"

#include <cmath>
#include <thread>

#include "base/messages.h"
#include "base/parallel.h"
#include "detr/train/progress.h"
#include "tests/support/log.h"

namespace detr::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string standard_error_of(const std::function<void()>& work) {
  testing::internal::CaptureStderr();
  work();
  return testing::internal::GetCapturedStderr();
}

void say_one_of_each() {
  note("read {} images", 3);
  warn("a bad\x1b box\nMend it.");
  print_message("error: ", "no data");
}

TEST(Log, GoesToStandardErrorByDefault) {
  set_log_sink([](LogLevel, std::string_view) {});
  set_log_sink({});
  EXPECT_EQ(standard_error_of(say_one_of_each),
            "read 3 images\nwarning: a bad? box\n         Mend it.\nerror: no data\n");
  EXPECT_EQ(standard_error_of([] { ProgressBar().show({0.5, 1, 1, 1, 1}); }), "");  // a file gets few such lines
}

TEST(Log, ASinkTakesThePlaceOfStandardError) {
  const CapturedLog log;
  EXPECT_EQ(standard_error_of(say_one_of_each), "");
  EXPECT_THAT(log.messages,
              ElementsAre(Pair(LogLevel::kInfo, "read 3 images"), Pair(LogLevel::kWarning, "a bad? box\nMend it."),
                          Pair(LogLevel::kError, "no data")));
}

TEST(Log, ASinkMayPassMessagesOnAndReplaceItself) {
  const CapturedLog log;
  LogSink before;
  before = set_log_sink([&before, tag = std::string(40, '>')](LogLevel level, std::string_view text) {
    set_log_sink(before);
    before(level, tag.substr(39) + std::string(text));
  });
  note("first");
  note("second");
  EXPECT_THAT(log.messages, ElementsAre(Pair(LogLevel::kInfo, ">first"), Pair(LogLevel::kInfo, "second")));
}

TEST(Log, CallsASinkFromOneThreadAtATime) {
  std::atomic<int> inside{0};
  std::atomic<int> alone{0};
  const LogSink before = set_log_sink([&](LogLevel, std::string_view) {
    if (++inside == 1) ++alone;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    --inside;
  });
  parallel_each(200, 4, [](size_t i) { note("{}", i); });
  set_log_sink(before);
  EXPECT_EQ(alone, 200);
}

TEST(Log, GetsTheProgressOfTrainingAndItsEnd) {
  const CapturedLog log;
  {
    ProgressBar finished;
    finished.show({0.25, 10, NAN, 8, 60});
    finished.show({1, 40, 0.5, 8, 0});
    ProgressBar stopped;
    stopped.show({0.5, 20, 1, 8, 30});
  }
  EXPECT_THAT(log.messages,
              ElementsAre(Pair(LogLevel::kProgress, HasSubstr("25%  step 10  loss -")), Pair(LogLevel::kProgress, ""),
                          Pair(LogLevel::kInfo, HasSubstr("100%  step 40")),
                          Pair(LogLevel::kProgress, HasSubstr("50%")), Pair(LogLevel::kProgress, "")));
}

}  // namespace
}  // namespace detr::test
