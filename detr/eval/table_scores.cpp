#include "detr/eval/table_scores.h"

#include "base/messages.h"
#include "base/parallel.h"
#include "tables/grid/grid.h"
#include "tables/score/grits.h"

namespace detr {
namespace {

struct TableGroup {
  const char* name;
  bool (*holds)(const TableOutcome&);
};

constexpr std::array<TableGroup, 7> kTableGroups = {{
    {"all", [](const TableOutcome&) { return true; }},
    {"simple", [](const TableOutcome& table) { return !table.spans; }},
    {"complex", [](const TableOutcome& table) { return table.spans; }},
    {"small", [](const TableOutcome& table) { return table.slots < 50; }},
    {"medium", [](const TableOutcome& table) { return table.slots >= 50 && table.slots < 150; }},
    {"large", [](const TableOutcome& table) { return table.slots >= 150; }},
    {"over_40_rows", [](const TableOutcome& table) { return table.rows > 40; }},
}};

std::string_view error_of(const Table& truth, const Table& found) {
  if (found.cells().empty()) return "no table";
  if (found.rows() != truth.rows()) return found.rows() < truth.rows() ? "too few rows" : "too many rows";
  if (found.columns() != truth.columns())
    return found.columns() < truth.columns() ? "too few columns" : "too many columns";
  const auto span = [](const Cell& cell) { return std::pair(cell.rows, cell.columns); };
  const auto [first, other] = std::ranges::mismatch(truth.cells(), found.cells(), {}, span, span);
  if (first == truth.cells().end()) return "words in the wrong cell";
  return first->column_header ? "other spans in the header" : "other spans in the body";
}

TableOutcome compare_table(const Dataset& dataset, size_t index, const std::vector<int>& parts,
                           const PredictTable& predict) {
  const Sample& sample = dataset.samples[index];
  const std::vector<Word> words = read_words(words_file_of(sample.path));
  const Table truth = table_of_labels(sample, parts, words);
  check_text_size(truth, sample.path);
  const Table found = predict(index, words);
  const Grits scores = grits(truth, found);
  return {scores, truth.rows(), truth.rows() * truth.columns(), truth.has_spans(),
          scores.exact() ? "" : error_of(truth, found)};
}

}  // namespace

void require_tables_with_words(const Dataset& truth) {
  require_table_parts(truth.categories, "the data set");
  for (const Sample& sample : truth.samples) {
    if (is_file(words_file_of(sample.path))) continue;
    throw InputError(
        "{}: GriTS compares the cells' text, and there is no such words file.\nAdd one for each image: docs/data.md "
        "has the form.",
        words_file_of(sample.path).string());
  }
}

PredictTable tables_from(const Dataset& truth, const std::vector<Detection>& detections, double threshold) {
  std::vector<std::vector<Detection>> found(truth.samples.size());
  for (const Detection& part : as_table_parts(detections, require_table_parts(truth.categories, "the data set"))) {
    found[part.image].push_back(part);
  }
  return [&truth, threshold, found = std::move(found)](size_t i, const std::vector<Word>& words) {
    return build_table(found[i], threshold, words, truth.samples[i].path, {Corrections(kGivenWords)}).table;
  };
}

std::vector<TableOutcome> compare_tables(const Dataset& truth, const PredictTable& predict, const ForEach& for_each) {
  const std::vector<int> parts = require_table_parts(truth.categories, "the data set");
  std::vector<TableOutcome> outcomes(truth.samples.size());
  for_each(outcomes.size(), [&](size_t i) { outcomes[i] = compare_table(truth, i, parts, predict); });
  return outcomes;
}

std::vector<GritsGroup> score_tables(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                     int threads) {
  const auto for_each = [&](size_t count, const auto& work) { parallel_each(count, threads, work); };
  return group_outcomes(compare_tables(truth, tables_from(truth, detections, threshold), for_each));
}

std::vector<GritsGroup> group_outcomes(std::span<const TableOutcome> outcomes) {
  std::vector<GritsGroup> groups;
  for (const TableGroup& kind : kTableGroups) {
    GritsGroup group{kind.name};
    for (const TableOutcome& outcome : outcomes) {
      if (!kind.holds(outcome)) continue;
      ++group.tables;
      group.top += outcome.scores.top;
      group.con += outcome.scores.con;
      group.loc += outcome.scores.loc;
      group.exact += outcome.scores.exact() ? 1 : 0;
    }
    if (group.tables == 0) continue;
    for (double* sum : {&group.top, &group.con, &group.loc, &group.exact}) *sum /= static_cast<double>(group.tables);
    groups.push_back(group);
  }
  return groups;
}

}  // namespace detr
