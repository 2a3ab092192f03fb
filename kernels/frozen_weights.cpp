#include "kernels/frozen_weights.h"

#include <bit>
#include <mutex>
#include <utility>

namespace detr {
namespace {

thread_local FrozenWeights* in_use = nullptr;

}  // namespace

FrozenWeights::FrozenWeights(std::vector<at::Tensor> weights) : weights_(std::move(weights)) {
  for (const at::Tensor& weight : weights_) addresses_.insert(weight.const_data_ptr());
}

FrozenWeights::Use::Use(FrozenWeights* weights) : before_(std::exchange(in_use, weights)) {}

FrozenWeights::Use::~Use() { in_use = before_; }

at::Tensor FrozenWeights::kept(const at::Tensor& weight, Derived kind, c10::function_ref<at::Tensor()> make) {
  if (in_use == nullptr) return {};
  std::vector<int64_t> key = {std::bit_cast<intptr_t>(weight.const_data_ptr()), static_cast<int64_t>(kind)};
  for (const at::IntArrayRef numbers : {weight.sizes(), weight.strides()})
    key.insert(key.end(), numbers.begin(), numbers.end());
  {
    const std::shared_lock lock(in_use->mutex_);
    if (!in_use->addresses_.contains(weight.const_data_ptr())) return {};
    if (const auto found = in_use->derived_.find(key); found != in_use->derived_.end()) return found->second;
  }
  const at::Tensor made = make();
  const std::scoped_lock lock(in_use->mutex_);
  const at::Tensor& first = in_use->derived_.try_emplace(key, made).first->second;
  in_use->addresses_.insert(first.const_data_ptr());
  return first;
}

at::Tensor FrozenWeights::kept_or_made(const at::Tensor& weight, Derived kind, c10::function_ref<at::Tensor()> make) {
  const at::Tensor found = kept(weight, kind, make);
  return found.defined() ? found : make();
}

}  // namespace detr
