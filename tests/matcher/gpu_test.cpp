// What only a real GPU can show of the matcher.
#include "matcher/device.h"
#include "tests/matcher/suite.h"
#include "tests/support/tensors.h"

#ifdef DETR_WITH_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace detr::test {
namespace {

// If this fails the other GPU tests may still pass, since the twins take over.
TEST(MatcherOnGpu, PassesItsSelfTest) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
#ifdef DETR_WITH_CUDA
  EXPECT_TRUE(matching::kernels_agree_with_twins(c10::Device(at::kCUDA, 0)));
#endif
}

// A capture fails if anything in it waits for the device.
TEST(MatcherOnGpu, ReplaysInACudaGraphWithNewCounts) {
  if (!has_gpu()) GTEST_SKIP() << "needs a GPU";
#ifdef DETR_WITH_CUDA
  const c10::cuda::CUDAStreamGuard side_stream(c10::cuda::getStreamFromPool());
  const MatcherProblem slots = random_problem(125, 7, {30, 2, 0}).to(at::kCUDA);
  match(slots.logits, slots.boxes, slots.targets);
  side_stream.current_stream().synchronize();
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  const Match found = match(slots.logits, slots.boxes, slots.targets);
  graph.capture_end();

  const MatcherProblem next = random_problem(125, 7, {0, 30, 17});
  slots.logits.copy_(next.logits);
  slots.boxes.copy_(next.boxes);
  slots.targets.labels.copy_(next.targets.labels);
  slots.targets.boxes.copy_(next.targets.boxes);
  slots.targets.counts.copy_(next.targets.counts);
  graph.replay();
  EXPECT_TRUE(found.query_of_target.cpu().equal(match(next.logits, next.boxes, next.targets).query_of_target));
#endif
}

}  // namespace
}  // namespace detr::test
