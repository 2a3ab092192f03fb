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

Outcome score_table(const Sample& sample, const std::vector<Detection>& found, const std::vector<int>& parts,
                    double threshold) {
  const std::vector<Word> words = read_words(words_file_of(sample.path));
  std::vector<Detection> labelled;
  labelled.reserve(sample.objects.size());
  for (const Object& object : sample.objects) labelled.push_back({object.box, 1, object.category, 0});
  const Table truth = build_table(as_table_parts(labelled, parts), 1, words, sample.path).table;
  check_text_size(truth, sample.path);
  const Table predicted =
      build_table(as_table_parts(found, parts), threshold, words, sample.path, Columns::kSplitAtGutters).table;
  return {grits(truth, predicted), truth.rows(), truth.rows() * truth.columns(), truth.has_spans()};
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
  std::vector<Outcome> outcomes(found.size());
  parallel_each(found.size(), threads,
                [&](size_t i) { outcomes[i] = score_table(truth.samples[i], found[i], parts, threshold); });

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
