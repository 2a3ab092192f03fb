#include "data/batching/echoes.h"

#include <algorithm>

namespace detr {
namespace {

// Of new ones, between a batch and its echo.
constexpr int kImagesBetweenEchoes = 64;

}  // namespace

EchoingLoader::EchoingLoader(const Dataset& dataset, LoaderOptions options)
    : echoes_(options.augmentation.echoes), gap_(std::max(kImagesBetweenEchoes / options.batch_size, 1)) {
  for (int64_t i = 0; i < options.first_batch; ++i) advance();
  options.first_batch = first_kept_ = std::max<int64_t>(round_ - ((echoes_ - 1) * gap_), 0);
  loader_ = std::make_unique<Loader>(dataset, options);
}

int64_t EchoingLoader::batches_in_round() const { return std::min((round_ / gap_) + 1, echoes_); }

void EchoingLoader::advance() {
  if (++turn_ < batches_in_round()) return;
  turn_ = 0;
  ++round_;
}

Batch EchoingLoader::next() {
  if (echoes_ == 1) return loader_->next();
  while (first_kept_ + std::ssize(kept_) <= round_) kept_.push_back(loader_->next());
  Batch batch = kept_[round_ - (turn_ * gap_) - first_kept_];
  batch.comes_again = turn_ + 1 < echoes_;
  if (!batch.comes_again) {
    kept_.pop_front();
    ++first_kept_;
  }
  advance();
  return batch;
}

}  // namespace detr
