#include "detr/train/gradients.h"

#include <ATen/ops/_foreach_add.h>
#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/add.h>
#include <ATen/ops/zeros_like.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/variable.h>

#include <algorithm>

#include "detr/runtime/tasks.h"

namespace detr {
namespace {

// 16 MB: long enough for a network to reach its speed.
constexpr int64_t kBucketFloats = 4 << 20;

}  // namespace

Gradients::Gradients(std::vector<at::Tensor> parameters, const at::Tensor& values, Group* group)
    : parameters_(std::move(parameters)), flat_(at::zeros_like(values)), group_(group) {
  for (const at::Tensor& parameter : parameters_) {
    views_.push_back(flat_.as_strided(parameter.sizes(), parameter.strides(), parameter.storage_offset()));
  }
  // From the end, where the backward pass begins.
  int64_t end = flat_.numel();
  for (size_t last = parameters_.size(), first = last; first-- > 0;) {
    const int64_t start = parameters_[first].storage_offset();
    if (first > 0 && end - start < kBucketFloats) continue;
    buckets_.push_back({first, std::exchange(last, first), flat_.slice(0, start, std::exchange(end, start))});
  }
}

void Gradients::add(const at::Tensor& loss, Turn turn) {
  if (turn.last && is_shared()) {
    add_by_bucket(loss, turn, [&](const Bucket& bucket) { group_->start_all_reduce(bucket.values); });
  } else {
    add_alone(loss, turn);
  }
}

void Gradients::prepare_marks(const GraphRecorder& recorder) {
  for (Bucket& bucket : buckets_) bucket.complete = recorder.make_milestone();
}

void Gradients::add_and_mark(const at::Tensor& loss) const {
  constexpr Turn kAny{false, false};
  if (is_shared()) {
    add_by_bucket(loss, kAny, [](const Bucket& bucket) { bucket.complete->reach(); });
  } else {
    add_alone(loss, kAny);
  }
}

void Gradients::share_marked() const {
  for (const Bucket& bucket : buckets_) bucket.complete->then([&] { group_->start_all_reduce(bucket.values); });
}

void Gradients::add_parts(int64_t parts, const std::function<at::Tensor(int64_t)>& loss_of, Turn turn) const {
  std::vector<std::vector<at::Tensor>> found(parts);
  for_each_large_task(parts, [&](int64_t part) { found[part] = differentiate(loss_of(part)); });
  // In a fixed order, so that a run repeats to the bit.
  for_each_task(std::ssize(views_), [&](int64_t index) {
    const bool in_one_pass = turn.first && found[0][index].defined() && found[1][index].defined();
    if (at::Tensor sum = views_[index]; in_one_pass) at::add_out(sum, found[0][index], found[1][index]);
    for (int64_t part = in_one_pass ? 2 : 0; part < parts; ++part)
      store(index, found[part][index], {turn.first && part == 0});
  });
  if (!turn.last || !is_shared()) return;
  for (const Bucket& bucket : buckets_) group_->start_all_reduce(bucket.values);
}

std::vector<at::Tensor> Gradients::differentiate(const at::Tensor& loss) const {
  return torch::autograd::grad({loss}, parameters_, {}, /*retain_graph=*/false, /*create_graph=*/false,
                               /*allow_unused=*/true);
}

void Gradients::store(size_t index, const at::Tensor& gradient, Turn turn) const {
  if (!gradient.defined()) {
    if (turn.first) views_[index].zero_();
  } else if (turn.first) {
    views_[index].copy_(gradient);
  } else {
    views_[index].add_(gradient);
  }
}

void Gradients::add_alone(const at::Tensor& loss, Turn turn) const {
  const std::vector<at::Tensor> found = differentiate(loss);
  // A GPU takes a list in one launch, but only if every pair in it has the same layout.
  std::vector<at::Tensor> sources;
  std::vector<at::Tensor> targets;
  for (size_t i = 0; i < found.size(); ++i) {
    if (found[i].defined() && found[i].strides() == views_[i].strides()) {
      sources.push_back(found[i]);
      targets.push_back(views_[i]);
    } else {
      store(i, found[i], turn);
    }
  }
  if (targets.empty()) return;
  if (turn.first) {
    at::_foreach_copy_(targets, sources);
  } else {
    at::_foreach_add_(targets, sources);
  }
}

void Gradients::add_by_bucket(const at::Tensor& loss, Turn turn,
                              const std::function<void(const Bucket&)>& on_complete) const {
  std::vector<char> stored(parameters_.size());
  auto next = buckets_.begin();
  const auto arrive = [&](size_t index, const at::Tensor& gradient) {
    store(index, gradient, turn);
    stored[index] = 1;
    for (; next != buckets_.end() && std::count(&stored[next->first], stored.data() + next->last, 0) == 0; ++next) {
      on_complete(*next);
    }
  };
  const auto remove_hooks = c10::make_scope_exit([&] {
    for (const at::Tensor& parameter : parameters_) {
      torch::autograd::impl::clear_hooks(parameter);
      torch::autograd::impl::get_autograd_meta(parameter)->cpp_hooks_list_.reset();
    }
  });
  for (size_t i = 0; i < parameters_.size(); ++i) {
    parameters_[i].register_hook([&arrive, i](const at::Tensor& gradient) { arrive(i, gradient); });
  }
  // A parameter that this process did not use has no gradient, and is sent all the same.
  const std::vector<at::Tensor> found = differentiate(loss);
  for (size_t i = 0; i < found.size(); ++i) {
    if (stored[i] == 0) arrive(i, found[i]);
  }
}

}  // namespace detr
