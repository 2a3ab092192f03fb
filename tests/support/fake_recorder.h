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

  [[nodiscard]] std::unique_ptr<Milestone> make_milestone() const override { return std::make_unique<Reached>(); }

 private:
  class Reached final : public Milestone {
    void reach() override { reached_ = true; }
    void then(const std::function<void()>& start) override {
      TORCH_CHECK(std::exchange(reached_, false), "no work has reached this milestone");
      start();
    }

    bool reached_ = false;
  };

  std::shared_ptr<int> pool_;
  std::function<void()> before_recording_;
};

}  // namespace detr::test
