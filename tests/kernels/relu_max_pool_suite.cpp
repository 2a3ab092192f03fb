#include <ATen/ops/rand.h>

#include <cmath>

#include "kernels/max_pool_backward/relu_max_pool.h"
#include "tests/kernels/suite.h"

namespace detr::test {
namespace {

TEST_P(KernelSuite, ReluMaxPoolEqualsItsTwin) {
  for (int round = 0; round < GetParam().rounds; ++round) {
    PoolOptions options{};
    for (const int axis : {0, 1}) {
      const int window = random_.integer(1, 4);
      options.window.at(axis) = window;
      options.stride.at(axis) = random_.integer(1, 4);
      options.padding.at(axis) = random_.integer(0, window / 2);
    }
    // The wide ones are cut into several bands on the CPU.
    const bool wide = round % 5 == 0 && !GetParam().runs_cuda;
    at::Tensor input = whole(4, {2, random_.integer(2, 70), wide ? 45 : random_.integer(4, 9), wide ? 150 : 7});
    input.add_(random_.integer(-4, 5));  // from none above 0 to all
    if (round % 3 == 0) input.masked_fill_(at::rand(input.sizes()).lt(0.02), NAN);
    if (round % 2 == 0) input = input.contiguous(at::MemoryFormat::ChannelsLast);
    expect_like_twin(
        Kernel::kMaxPoolBackward, [&](const Tensors& in) { return relu_max_pool(in[0], options); },
        [&](const Tensors& in) { return relu_max_pool_reference(in[0], options); }, {input}, 0);
  }
}

}  // namespace
}  // namespace detr::test
