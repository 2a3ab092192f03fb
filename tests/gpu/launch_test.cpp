// What the launchers' variables mean.
#include <set>

#include "detr/distributed/meeting.h"
#include "tests/support/surroundings.h"

namespace detr::test {
namespace {

TEST(UnderTorchrun, EachProcessHasItsShareOfTheCores) {
  const Variables torchrun({{"LOCAL_WORLD_SIZE", "4"}, {"OMP_NUM_THREADS", "1"}});
  EXPECT_EQ(threads_under_torchrun(64), 16);
  EXPECT_EQ(threads_under_torchrun(2), 1);
  {
    const Variables users_choice({{"OMP_NUM_THREADS", "3"}, {"LOCAL_WORLD_SIZE", "4"}});
    EXPECT_EQ(threads_under_torchrun(64), 0);
  }
  const Variables alone({{"OMP_NUM_THREADS", "1"}, {"LOCAL_WORLD_SIZE", ""}});
  EXPECT_EQ(threads_under_torchrun(64), 0);
}

int port_in_slurm(const std::string& job, const std::string& step, const std::string& rank,
                  const std::string& master_port = "") {
  const Variables slurm({{"SLURM_STEP_NUM_TASKS", "2"},
                         {"SLURM_PROCID", rank},
                         {"SLURM_JOB_ID", job},
                         {"SLURM_STEP_ID", step},
                         {"MASTER_PORT", master_port}});
  return meeting_port(find_launch());
}

TEST(UnderSlurm, EachJobStepHasAPortOfItsOwn) {
  EXPECT_EQ(port_in_slurm("71", "0", "0"), port_in_slurm("71", "0", "1"));
  EXPECT_THAT((std::set{port_in_slurm("71", "0", "0"), port_in_slurm("71", "1", "0"), port_in_slurm("72", "0", "0")}),
              testing::SizeIs(3));
  EXPECT_EQ(port_in_slurm("71", "0", "0", "1234"), 1234);
  EXPECT_THAT([] { port_in_slurm("71", "0", "0", "http"); }, throws_error_with("MASTER_PORT"));
}

}  // namespace
}  // namespace detr::test
