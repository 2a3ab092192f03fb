// Public API: what evaluation gives.
#pragma once

#include <map>
#include <string_view>

#include "data/types.h"

namespace detr {

inline constexpr int kCocoMaxDetections = 100;

inline constexpr std::array<std::string_view, 12> kCocoFigureNames = {"AP",  "AP50", "AP75",  "APs", "APm", "APl",
                                                                      "AR1", "AR10", "AR100", "ARs", "ARm", "ARl"};

// A figure is -1 where there is no true object to measure it on.
struct CocoMetrics {
  std::array<double, kCocoFigureNames.size()> figures;
  std::vector<double> class_ap;  // in the order of the truth's categories
  // For each class, the precision at IoU 0.5 at recalls of 0, 0.01, ... 1. Empty for one without objects.
  std::vector<std::vector<double>> class_precision;

  [[nodiscard]] double ap() const { return figures[0]; }
};

// Means over some of a data set's tables.
struct GritsGroup {
  std::string name;
  size_t tables = 0;
  double top = 0, con = 0, loc = 0, exact = 0;
};

// One of several data sets.
struct SetScores {
  std::string name;
  double weight = 1;
  size_t images = 0;
  double ap = -1;
  GritsGroup grits;  // of no tables, unless asked for
};

// A detection counts from the threshold, and is right from an IoU of 0.5.
struct ImageScores {
  std::string file;
  int64_t right = 0, wrong = 0, missed = 0;
  GritsGroup grits;                       // of this one table, if asked for
  double score = 1;                       // its GriTS-Con if there is one, or else the F1 of its boxes
  std::map<std::string, int64_t> errors;  // by kind, such as "table row: merged"
  std::vector<std::string> doubtful_labels;
};

struct Scores {
  CocoMetrics metrics;
  std::vector<Category> categories;
  size_t images;
  std::vector<GritsGroup> grits;       // empty unless asked for; all tables come first
  std::vector<SetScores> sets;         // empty if there is just one
  std::vector<ImageScores> per_image;  // only with a report or a baseline
  std::shared_ptr<const Scores> baseline;
  std::optional<CocoMetrics> segm;  // of masks, if the detections and the truth have any

  // As `detr eval` prints them, without and with --json.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
};

}  // namespace detr
