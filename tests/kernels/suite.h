// One suite of tests for the fused operations, which each test program runs on the backends that it has.
#pragma once

#include <ATen/Context.h>
#include <ATen/ops/randint.h>

#include "base/random.h"
#include "kernels/compare.h"
#include "kernels/twins.h"
#include "tests/support/tensors.h"

namespace detr::test {

struct KernelBackend {
  std::string name;
  c10::DeviceType device;
  bool runs_cuda;
  int rounds;  // of random shapes
  // Calls its argument once for each way in which the backend can run.
  std::function<void(const std::function<void()>&)> each_way = [](const auto& check) { check(); };

  friend std::ostream& operator<<(std::ostream& out, const KernelBackend& backend) { return out << backend.name; }
};

class KernelSuite : public testing::TestWithParam<KernelBackend> {
 protected:
  void SetUp() override {
    if (GetParam().device == at::kCUDA && !has_gpu()) GTEST_SKIP() << "needs a GPU";
    at::manual_seed(0);
  }

  // Small whole numbers: they tie often, and sum exactly in any order.
  static at::Tensor whole(int64_t reach, at::IntArrayRef sizes) {
    return at::randint(-reach, reach + 1, sizes, at::kFloat);
  }

  static at::Tensor on_device(const at::Tensor& tensor) {
    return tensor.defined() ? tensor.to(GetParam().device) : tensor;
  }

  // Also fails if the kernel gave way to its twin.
  static void expect_like_twin(Kernel kernel, const Operation& operation, const Operation& twin, const Tensors& inputs,
                               double tolerance = 1e-4) {
    const at::Tensor like = twin(inputs);
    const at::Tensor result_grad = whole(1, like.sizes()).to(like.scalar_type());
    const Tensors expected = value_and_gradients(twin, inputs, result_grad);
    Tensors moved;
    for (const at::Tensor& input : inputs) moved.push_back(on_device(input));
    GetParam().each_way([&] {
      operation(moved);  // past the self-test, whose calls count too
      const int64_t calls = fused_calls(kernel);
      const Tensors found = value_and_gradients(operation, moved, on_device(result_grad));
      EXPECT_EQ(fused_calls(kernel), calls + 1);
      for (size_t i = 0; i < expected.size(); ++i) {
        EXPECT_TRUE(is_close(found.at(i), expected[i], tolerance)) << "output " << i << " for " << inputs[0].sizes();
      }
    });
  }

  Random random_{0};
};

class CpuKernelSuite : public KernelSuite {};

}  // namespace detr::test
