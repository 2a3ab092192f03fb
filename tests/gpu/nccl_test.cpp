#include <ATen/ops/arange.h>

#include "detr/distributed/engines.h"
#include "tests/support/ports.h"
#include "tests/support/surroundings.h"
#include "tests/support/tensors.h"

namespace detr::test {
namespace {

TEST(NcclOnGpu, OneRankGetsBackWhatItGives) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
#ifdef DETR_WITH_NCCL
  const Variables address({{"MASTER_ADDR", "127.0.0.1"}, {"MASTER_PORT", free_port()}});
  const std::unique_ptr<Group> group = join_by_nccl({}, "cuda:0", 60);
  const at::Tensor values = at::arange(1000, at::kFloat);
  const at::Tensor sum = values.to(at::kCUDA);
  group->start_all_reduce(sum);
  group->finish_all_reduces();
  EXPECT_TRUE(sum.cpu().equal(values));

  std::array numbers = {-1.5, 2.0};
  group->all_reduce_max(numbers);
  EXPECT_THAT(numbers, testing::ElementsAre(-1.5, 2.0));
  std::string bytes = "checkpoint";
  group->broadcast(bytes, 0);
  EXPECT_EQ(bytes, "checkpoint");
  group->leave();
#else
  GTEST_SKIP() << "needs NCCL";
#endif
}

}  // namespace
}  // namespace detr::test
