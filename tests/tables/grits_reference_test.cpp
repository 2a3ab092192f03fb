// Cells and GriTS against Table Transformer's own code, on fifty real tables.
#include <fstream>
#include <nlohmann/json.hpp>

#include "data/annotations/load.h"
#include "detr/eval/table_scores.h"
#include "tables/formats/formats.h"
#include "tables/grid/grid.h"
#include "tables/score/grits.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

class GritsReference : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path file = shared_file("reference/cells_and_grits.jsonl");
    if (!is_file(file)) GTEST_SKIP() << "needs " << file;
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) cases_.push_back(Json::parse(line));
    ASSERT_EQ(cases_.size(), 50U);
  }

  static Box box_of(const Json& corners) {
    const auto [x0, y0, x1, y1] = corners.get<std::array<double, 4>>();
    return {x0, y0, x1 - x0, y1 - y0};
  }

  [[nodiscard]] Table table_of(Json cells) const {
    for (Json& cell : cells) {
      const Box box = box_of(cell["bbox"]);
      cell["bbox"] = {box.x, box.y, box.w, box.h};
    }
    write_file(folder_ / "cells.json", cells.dump());
    return read_table(folder_ / "cells.json");
  }

  std::vector<Json> cases_;
  TemporaryFolder folder_;
};

TEST_F(GritsReference, ScoresAgree) {
  for (const Json& entry : cases_) {
    const Grits found = grits(table_of(entry["true_cells"]), table_of(entry["predicted_cells"]));
    EXPECT_NEAR(found.top, entry["grits"]["top"], 1e-4) << entry["stem"];
    EXPECT_NEAR(found.con, entry["grits"]["con"], 1e-4) << entry["stem"];
    EXPECT_NEAR(found.loc, entry["grits"]["loc"], 1e-4) << entry["stem"];
  }
}

TEST_F(GritsReference, TrueBoxesGiveItsCellsAndShakenOnesBetterCells) {
  std::map<std::string, Dataset> sets;
  for (const char* name : {"pubtables1m", "fintabnet_c"}) {
    const fs::path archive = shared_file(fmt::format("data/{}.tar.xz", name));
    if (!is_file(archive)) GTEST_SKIP() << "needs " << archive;
    const std::string unpack = fmt::format("tar -xJf '{}' -C '{}'", archive.string(), (folder_ / "").string());
    ASSERT_EQ(std::system(unpack.c_str()), 0);  // NOLINT(bugprone-command-processor)
    sets[name] = load_dataset(folder_ / name, {.needed = {Split::kVal}});
  }

  Grits gain;
  for (const Json& entry : cases_) {
    const Dataset& set = sets.at(entry["data_set"]);
    const Sample& sample = *std::ranges::find(set.samples, entry["stem"].get<std::string>() + ".jpg", &Sample::name);
    const std::vector<Word> words = read_words(words_file_of(sample.path));
    std::vector<Detection> labelled;
    labelled.reserve(sample.objects.size());
    for (const Object& object : sample.objects) labelled.push_back({object.box, 1, object.category});
    const Table expected = table_of(entry["true_cells"]);
    const Table derived =
        build_table(as_table_parts(labelled, table_parts_of(set.categories)), 0.5, words, "derived").table;
    EXPECT_EQ(to_html(derived), to_html(expected)) << entry["stem"];
    EXPECT_GT(grits(expected, derived).loc, 0.999) << entry["stem"];

    std::vector<Detection> shaken;
    for (const Json& found : entry["detections"]) {
      const auto part = std::ranges::find(kTableClasses, found["label"].get<std::string>()) - kTableClasses.begin();
      shaken.push_back({box_of(found["bbox"]), found["score"], static_cast<int>(part)});
    }
    const Grits ours = grits(expected, build_table(shaken, 0.5, words, "shaken").table);
    gain.top += (ours.top - entry["grits"]["top"].get<double>()) / 50;
    gain.con += (ours.con - entry["grits"]["con"].get<double>()) / 50;
    gain.loc += (ours.loc - entry["grits"]["loc"].get<double>()) / 50;
  }
  fmt::print("Gain over the original: Top {:.4f}, Con {:.4f}, Loc {:.4f}\n", gain.top, gain.con, gain.loc);
  EXPECT_GE(std::min({gain.top, gain.con, gain.loc}), 0);
}

}  // namespace
}  // namespace detr::test
