// GriTS over a data set: true and predicted boxes become tables by the same rules, with the same words.
#pragma once

#include <functional>

#include "detr/eval/report.h"
#include "tables/grid/labels.h"

namespace detr {

// Throws unless every image has its words file, and the classes are a table's.
void require_tables_with_words(const Dataset& truth);

// Gives the table of the sample with that index, filled with its words. Called from several threads.
using PredictTable = std::function<Table(size_t, const std::vector<Word>&)>;

// From detections alone. `truth` must outlive it.
PredictTable tables_from(const Dataset& truth, const std::vector<Detection>& detections, double threshold);

struct TableOutcome {
  Grits scores;
  int rows, slots;  // of the true table
  bool spans;
  std::string_view error;  // its kind; empty if the table is exact
};

using ForEach = std::function<void(size_t, const std::function<void(size_t)>&)>;
std::vector<TableOutcome> compare_tables(const Dataset& truth, const PredictTable& predict, const ForEach& for_each);

// All tables first, then the groups that have any.
std::vector<GritsGroup> group_outcomes(std::span<const TableOutcome> outcomes);

// All three in turn.
std::vector<GritsGroup> score_tables(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                     int threads);

}  // namespace detr
