#include "detr/eval/table_scores.h"

#include "base/messages.h"
#include "base/parallel.h"
#include "detr/table/grid.h"
#include "detr/table/grits.h"

namespace detr {
namespace {

struct Outcome {
  Grits scores;
  int rows, slots;
  bool spans;
};

struct Group {
  const char* name;
  bool (*holds)(const Outcome&);
};

constexpr std::array<Group, 7> kGroups = {{
    {"all", [](const Outcome&) { return true; }},
    {"simple", [](const Outcome& table) { return !table.spans; }},
    {"complex", [](const Outcome& table) { return table.spans; }},
    {"small", [](const Outcome& table) { return table.slots < 50; }},
    {"medium", [](const Outcome& table) { return table.slots >= 50 && table.slots < 150; }},
    {"large", [](const Outcome& table) { return table.slots >= 150; }},
    {"over_40_rows", [](const Outcome& table) { return table.rows > 40; }},
}};

Outcome score_table(const Dataset& dataset, size_t index, const std::vector<int>& parts, const PredictTable& predict) {
  const Sample& sample = dataset.samples[index];
  const std::vector<Word> words = read_words(words_file_of(sample.path));
  std::vector<Detection> labelled;
  labelled.reserve(sample.objects.size());
  for (const Object& object : sample.objects) labelled.push_back({object.box, 1, object.category, 0});
  const Table truth = build_table(as_table_parts(labelled, parts), 1, words, sample.path).table;
  check_text_size(truth, sample.path);
  return {grits(truth, predict(index, words)), truth.rows(), truth.rows() * truth.columns(), truth.has_spans()};
}

}  // namespace

std::vector<int> require_table_parts(const std::vector<Category>& categories, const std::string& owner) {
  std::vector<int> parts = table_parts_of(categories);
  if (!parts.empty()) return parts;
  throw InputError(
      "{}: cells need the classes \"table row\" and \"table column\", and these are not among its {}.\nA model that "
      "finds tables on a page goes to `extract --detector`.",
      owner, categories.size());
}

std::vector<Detection> as_table_parts(std::vector<Detection> detections, const std::vector<int>& parts) {
  for (Detection& detection : detections) detection.category = parts[detection.category];
  std::erase_if(detections, [](const Detection& detection) { return detection.category < 0; });
  return detections;
}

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

std::vector<GritsGroup> score_tables(const Dataset& truth, const std::vector<Detection>& detections, double threshold,
                                     int threads) {
  const std::vector<int> parts = require_table_parts(truth.categories, "the data set");
  std::vector<std::vector<Detection>> found(truth.samples.size());
  for (const Detection& detection : detections) found[detection.image].push_back(detection);
  const auto predict = [&](size_t i, const std::vector<Word>& words) {
    return build_table(as_table_parts(found[i], parts), threshold, words, truth.samples[i].path, Mending()).table;
  };
  return score_tables(truth, predict, [&](size_t count, const auto& work) { parallel_each(count, threads, work); });
}

std::vector<GritsGroup> score_tables(const Dataset& truth, const PredictTable& predict,
                                     const std::function<void(size_t, const std::function<void(size_t)>&)>& for_each) {
  const std::vector<int> parts = require_table_parts(truth.categories, "the data set");
  std::vector<Outcome> outcomes(truth.samples.size());
  for_each(outcomes.size(), [&](size_t i) { outcomes[i] = score_table(truth, i, parts, predict); });

  std::vector<GritsGroup> groups;
  for (const Group& kind : kGroups) {
    GritsGroup group{kind.name};
    for (const Outcome& outcome : outcomes) {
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
