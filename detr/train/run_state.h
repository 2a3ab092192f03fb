// All that a checkpoint holds beside its tensors.
#pragma once

#include <cmath>

#include "detr/eval/report.h"
#include "detr/train/phases.h"

namespace detr {

// Files of a run. The first has the best model's scores, which a checkpoint that the run fell back to may not know of.
inline constexpr const char* kBestRecord = "best.json";
inline constexpr const char* kRecipeFile = "recipe.json";
inline constexpr const char* kReportFile = "report.html";

// What a run was started with.
struct RunIdentity {
  std::string recipe;
  uint64_t seed = 0;
  std::vector<std::string> classes;
  std::string validation_images;  // a fingerprint
  uint32_t labels = 0;            // a checksum of all the data's
  int processes = 1, threads = 1;
};

struct BestModel {
  int64_t step = 0;  // 0 is the model that the run started from
  Scores scores{};
  std::string html;      // its part of the report
  double threshold = 0;  // Card::advised_threshold

  [[nodiscard]] bool exists() const { return scores.images > 0; }
};

struct RunState {
  RunIdentity identity;
  Budget budget;
  Position position;
  int64_t images_seen = 0, skipped_steps = 0;
  double loss = NAN;
  PhaseSeconds phases{};
  size_t metrics_bytes = 0;

  BestModel best;
  // Of the last validation.
  int64_t validated_step = 0, validated_images = 0, validations_since_best = 0;
  double validation_seconds = 0;
  int64_t validation_sample = 0;  // how many images the budget has time for; 0 is all
};

std::string encode_state(const RunState& state);
RunState decode_state(std::string_view text, const std::string& file);

std::string encode_best(const BestModel& best);
BestModel decode_best(std::string_view text, const std::string& file);

// Throws if the run in `folder` cannot go on as `now`, and warns of what will keep it from ending as an unbroken one.
void check_resumable(const RunIdentity& before, const RunIdentity& now, const fs::path& folder);

}  // namespace detr
