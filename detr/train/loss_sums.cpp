#include "detr/train/loss_sums.h"

#include <fmt/ranges.h>

#include "base/messages.h"
#include "detr/train/checkpoints.h"
#include "detr/weights/tensor_files.h"

namespace detr {
namespace {

enum FixedSum : uint8_t { kTotalLoss, kGradientNorm, kSkipped, kSteps, kSkippedInARow, kFixedSums };
constexpr std::array<const char*, kFixedSums> kFixedSumNames = {"sum/loss", "sum/gradient_norm", "sum/skipped",
                                                                "sum/steps", "sum/skipped_in_a_row"};

// The named losses follow these.
enum RowEntry : uint8_t { kRowTotal, kRowFailures, kRowLosses };

}  // namespace

LossSums::LossSums(const at::TensorOptions& floats) : fixed_(at::zeros({kFixedSums}, floats)) {}

at::Tensor LossSums::row_of(const BatchLoss& loss) {
  require_same_names(loss.losses);
  const at::NoGradGuard no_gradients;
  const at::Tensor& failed = loss.losses.failed();
  std::vector<at::Tensor> entries = {loss.total, failed.defined() ? failed.to(at::kFloat) : fixed_.new_zeros({})};
  for (const Loss& named : loss.losses.named()) entries.push_back(named.value);
  return at::stack(entries);
}

void LossSums::require_same_names(const Losses& losses) {
  std::vector<std::string> names;
  for (const Loss& loss : losses.named()) names.push_back(loss.name);
  if (!named_.defined()) {
    names_ = names;
    named_ = fixed_.new_zeros({std::ssize(names_)});
    for (int64_t i = 0; i < std::ssize(names_); ++i) named_[i].fill_(resumed_[names_[i]]);
  }
  if (names == names_) return;
  throw InputError(
      "the criterion gave the losses {}, and before that {}.\nGive the same names in the same order each time, with 0 "
      "where one does not apply.",
      fmt::join(names, ", "), fmt::join(names_, ", "));
}

at::Tensor LossSums::is_bad(const at::Tensor& row) { return row[kRowFailures].gt(0) | ~row[kRowTotal].isfinite(); }

void LossSums::add(const at::Tensor& row, const at::Tensor& gradient_norm, const at::Tensor& skipped) const {
  const at::Tensor counted = at::where(skipped, 0.0, row);
  fixed_[kTotalLoss].add_(counted[kRowTotal]);
  named_.add_(counted.slice(0, kRowLosses));
  fixed_[kGradientNorm].add_(at::where(skipped, 0.0, gradient_norm));
  fixed_[kSkipped].add_(skipped);
  fixed_[kSteps].add_(1);
  fixed_[kSkippedInARow].add_(1).mul_(skipped);
}

StepReport LossSums::take_report() {
  const at::Tensor host = (named_.defined() ? at::cat({fixed_, named_}) : fixed_).to(at::kCPU, at::kDouble);
  const auto sums = host.accessor<double, 1>();
  fixed_.narrow(0, 0, kSkippedInARow).zero_();
  if (named_.defined()) named_.zero_();
  const auto mean = [&](int64_t index) { return sums[index] / (sums[kSteps] - sums[kSkipped]); };
  StepReport report{.loss = mean(kTotalLoss),
                    .gradient_norm = mean(kGradientNorm),
                    .steps = static_cast<int64_t>(sums[kSteps]),
                    .skipped = static_cast<int64_t>(sums[kSkipped]),
                    .skipped_in_a_row = static_cast<int64_t>(sums[kSkippedInARow])};
  for (int64_t i = 0; i < std::ssize(names_); ++i) report.losses.emplace_back(names_[i], mean(kFixedSums + i));
  return report;
}

int64_t LossSums::skipped_in_a_row() const { return fixed_[kSkippedInARow].item<int64_t>(); }

NamedTensors LossSums::fixed_tensors() const {
  NamedTensors tensors;
  for (int i = 0; i < kFixedSums; ++i) tensors[kFixedSumNames.at(i)] = fixed_[i];
  return tensors;
}

NamedTensors LossSums::named_tensors() const {
  NamedTensors tensors;
  const auto key_of = [](const std::string& name) { return std::string(kLossPrefix) + name; };
  if (!named_.defined()) {
    for (const auto& [name, sum] : resumed_) tensors[key_of(name)] = at::full({}, sum);
  }
  for (int64_t i = 0; i < std::ssize(names_); ++i) tensors[key_of(names_[i])] = named_[i];
  return tensors;
}

void LossSums::load_named(const StoredWeights& stored) {
  for (const auto& [key, tensor] : stored.tensors) {
    if (key.starts_with(kLossPrefix)) resumed_[key.substr(kLossPrefix.size())] = tensor_of(tensor).sum().item<float>();
  }
}

}  // namespace detr
