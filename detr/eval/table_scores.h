// GriTS over a data set: true and predicted boxes become tables by the same rules, with the same words.
#pragma once

#include <functional>

#include "detr/eval/report.h"
#include "detr/tables.h"

namespace detr {

// table_parts_of, but it throws, naming `owner`, if there are no rows and columns.
std::vector<int> require_table_parts(const std::vector<Category>& categories, const std::string& owner);

// Those that are parts of a table, with TableParts for categories.
std::vector<Detection> as_table_parts(std::vector<Detection> detections, const std::vector<int>& parts);

// Throws unless every image has its words file, and the classes are a table's.
void require_tables_with_words(const Dataset& truth);

// Gives the table of the sample with that index, filled with its words. Called from several threads.
using PredictTable = std::function<Table(size_t, const std::vector<Word>&)>;

// All tables first, then the groups that have any.
std::vector<GritsGroup> score_tables(const Dataset& truth, const PredictTable& predict,
                                     const std::function<void(size_t, const std::function<void(size_t)>&)>& for_each);

// The same from detections alone.
std::vector<GritsGroup> score_tables(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                     int threads);

}  // namespace detr
