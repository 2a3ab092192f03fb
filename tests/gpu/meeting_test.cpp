// The meeting of a run's processes, each played by a thread.
#include "detr/distributed/meeting.h"

#include <future>
#include <torch/csrc/distributed/c10d/HashStore.hpp>

#include "tests/support/ports.h"
#include "tests/support/surroundings.h"

namespace detr::test {
namespace {

constexpr std::chrono::seconds kAmple(60);
constexpr std::chrono::milliseconds kBrief(100);

Launch one_of_two(int rank, const std::string& job = "job") { return {.rank = rank, .size = 2, .job = job}; }

std::pair<Meeting, Meeting> meet(const c10::intrusive_ptr<c10d::Store>& place) {
  auto second = std::async(std::launch::async, [&] { return Meeting(one_of_two(1), place); });
  return {Meeting(one_of_two(0), place), second.get()};
}

TEST(Meeting, AfterARestartShowsNothingOfTheStartBefore) {
  const auto place = c10::make_intrusive<c10d::HashStore>();
  for (const std::string id : {"old", "new"}) {
    const auto [first, second] = meet(place);
    EXPECT_FALSE(second.store()->check({"nccl"}));
    first.store()->set("nccl", id);
    EXPECT_EQ(second.store()->get_to_str("nccl"), id);
  }
}

TEST(Meeting, TakesNeitherADeadProcessNorAnotherJobsForItsOwn) {
  const auto place = c10::make_intrusive<c10d::HashStore>();
  meet(place);
  place->setTimeout(kBrief);
  EXPECT_THAT([&] { Meeting(one_of_two(1), place); }, throws_error_with("for rank 0 to start"));
  auto stranger = std::async(std::launch::async, [&] { return Meeting(one_of_two(1, "other"), place); });
  EXPECT_THAT([&] { Meeting(one_of_two(0), place); }, throws_error_with("for rank 1 to start"));
  EXPECT_THROW(stranger.get(), Error);
}

TEST(Meeting, LetsNoProcessLeaveBeforeAllAreDoneAndRankZeroLast) {
  auto [first, second] = meet(c10::make_intrusive<c10d::HashStore>());
  auto waiting = std::async(std::launch::async, &Meeting::wait_for_all, &second);
  EXPECT_EQ(waiting.wait_for(kBrief), std::future_status::timeout);
  first.wait_for_all();
  waiting.get();

  auto leaving = std::async(std::launch::async, &Meeting::leave, &first);
  EXPECT_EQ(leaving.wait_for(kBrief), std::future_status::timeout);
  second.leave();
  leaving.get();
}

TEST(MeetingPlace, IsServedByRankZero) {
  const Variables address({{"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", free_port()}});
  const auto attend = [](int rank) {
    Meeting meeting(one_of_two(rank), open_meeting_place(one_of_two(rank), kAmple));
    meeting.store()->add("present", 1);
    meeting.wait_for_all();
    const int64_t present = meeting.store()->add("present", 0);
    meeting.leave();
    return present;
  };
  auto second = std::async(std::launch::async, attend, 1);
  EXPECT_EQ(attend(0), 2);
  EXPECT_EQ(second.get(), 2);
}

TEST(MeetingPlace, AtAPortThatIsTakenIsAnErrorWithARemedy) {
  const auto other_job = store_at_a_free_port();
  const Variables address({{"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", std::to_string(other_job->getPort())}});
  EXPECT_THAT([] { open_meeting_place(one_of_two(0), kAmple); }, throws_error_with("MASTER_PORT to a free port"));
}

}  // namespace
}  // namespace detr::test
