#pragma once

#include "detr/train/graphs.h"

namespace detr::test {

// Its "graphs" run the work again, on any device. Each holds a share of `pool`.
class FakeRecorder final : public GraphRecorder {
 public:
  // `before_recording` may throw.
  explicit FakeRecorder(
      std::shared_ptr<int> pool, std::function<void()> before_recording = [] {})
      : pool_(std::move(pool)), before_recording_(std::move(before_recording)) {}

  Replay record(const std::function<void()>& work) override {
    before_recording_();
    return [pool = pool_, work] { work(); };
  }

 private:
  std::shared_ptr<int> pool_;
  std::function<void()> before_recording_;
};

}  // namespace detr::test
