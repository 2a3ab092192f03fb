// Where a run's time goes.
#pragma once

#include <array>
#include <string_view>

#include "base/json.h"
#include "detr/train/schedule.h"

namespace detr {

// A GPU works on while the host goes ahead, so there the parts of a step count as kStep.
enum Phase : uint8_t { kData, kForward, kLoss, kBackward, kExchange, kOptimizer, kStep, kValidation, kSaving, kPhases };

inline constexpr std::array<std::string_view, kPhases> kPhaseNames = {
    "data", "forward", "loss", "backward", "exchange", "optimizer", "step", "validation", "saving"};

using PhaseSeconds = std::array<double, kPhases>;

// By name, without those that took no time.
Json to_json(const PhaseSeconds& phases);

// Each call gives a phase the time since the call before.
class Laps {
 public:
  explicit Laps(PhaseSeconds& seconds) : seconds_(&seconds) {}
  void end(Phase phase) { (*seconds_)[phase] += std::exchange(watch_, {}).seconds(); }

 private:
  PhaseSeconds* seconds_;
  Stopwatch watch_;
};

}  // namespace detr
