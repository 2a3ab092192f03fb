#include <ATen/TensorOperators.h>

#include <algorithm>

#include "base/messages.h"
#include "base/text.h"
#include "detr/network.h"
#include "detr/runtime/shape_text.h"

namespace detr {
namespace {

// A name becomes part of a key in logs and checkpoints.
bool is_loss_name(std::string_view name) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  return !name.empty() && name.find_first_not_of(kAllowed) == std::string_view::npos;
}

at::Tensor either(const at::Tensor& flag, const at::Tensor& other) { return flag.defined() ? flag | other : other; }

}  // namespace

void Losses::add(const std::string& name, const at::Tensor& value, double weight) {
  if (!is_loss_name(name)) {
    throw InputError("the loss \"{}\": expected a name of letters, digits and underscores.", excerpt(name));
  }
  if (!value.defined() || value.dim() != 0) {
    throw InputError("the loss \"{}\": expected a scalar loss, found {}.", name, shape_text(value));
  }
  const auto same = std::ranges::find(named_, name, &Loss::name);
  if (same == named_.end()) {
    named_.push_back({name, value.to(at::kFloat), weight});
  } else if (same->weight == weight) {
    same->value = same->value + value.to(at::kFloat);
  } else {
    throw InputError("the loss \"{}\" has the weights {} and {}.\nGive one of them another name.", name, same->weight,
                     weight);
  }
}

void Losses::add(const Losses& other, const std::string& prefix, double scale) {
  for (const Loss& loss : std::vector(other.named_)) {
    add(prefix + loss.name, scale == 1 ? loss.value : loss.value * scale, loss.weight);
  }
  if (other.failed_.defined()) failed_ = either(failed_, other.failed_);
}

void Losses::add_failures(const Match& match) {
  if (match.failed.defined()) failed_ = either(failed_, match.failed.any());
}

const at::Tensor& Losses::value(const std::string& name) const {
  const auto found = std::ranges::find(named_, name, &Loss::name);
  if (found == named_.end()) throw InputError("there is no loss \"{}\".", excerpt(name));
  return found->value;
}

at::Tensor Losses::total() const {
  if (named_.empty()) throw InputError("the criterion gave no loss.");
  at::Tensor sum;
  for (const Loss& loss : named_) sum = sum.defined() ? sum.add(loss.value, loss.weight) : loss.value * loss.weight;
  return sum;
}

}  // namespace detr
