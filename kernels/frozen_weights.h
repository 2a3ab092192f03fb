// In prediction weights do not change, so what a kernel makes of them, by folding or packing, is made once.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <map>
#include <set>
#include <shared_mutex>

namespace detr {

enum class Derived : uint8_t { kFolded, kPacked };

// Safe to use from several threads.
class FrozenWeights {
 public:
  // None of them may change while this lives.
  explicit FrozenWeights(std::vector<at::Tensor> weights);

  // While it lives, this thread's kernels use `weights`.
  class Use {
   public:
    explicit Use(FrozenWeights* weights);
    ~Use();
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    FrozenWeights* before_;
  };

  // What `make` gave for this tensor the first time, which is then frozen too. Undefined unless the tensor is frozen.
  static at::Tensor kept(const at::Tensor& weight, Derived kind, c10::function_ref<at::Tensor()> make);

  // The same, or else made anew.
  static at::Tensor kept_or_made(const at::Tensor& weight, Derived kind, c10::function_ref<at::Tensor()> make);

 private:
  std::shared_mutex mutex_;
  std::vector<at::Tensor> weights_;  // so that no other tensor gets one's address
  std::set<const void*> addresses_;
  std::map<std::vector<int64_t>, at::Tensor> derived_;
};

}  // namespace detr
