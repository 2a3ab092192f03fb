#include <nlohmann/json.hpp>

#include "base/json.h"
#include "detr/config/defaults.h"
#include "detr/zoo/recipes.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

TEST(Recipe, AFileChangesTheTableRecipeAndSetChangesTheFile) {
  const TemporaryFolder folder;
  write_file(folder / "mine.json", R"({"train": {"batch_size": 7, "epochs": 3}})");
  const Recipe recipe = load_recipe(folder / "mine.json", {"train.epochs=5", "loss.solver=dlib"});
  EXPECT_EQ(recipe.train.batch_size, 7);
  EXPECT_EQ(recipe.train.epochs, 5);
  EXPECT_EQ(recipe.loss.solver, Solver::kDlib);
  EXPECT_EQ(recipe.model.settings.json(), load_recipe("table").model.settings.json());

  write_file(folder / "saved.json", recipe.json);
  EXPECT_EQ(load_recipe(folder / "saved.json").json, recipe.json);
}

TEST(Recipe, TakesTableTransformersOwnFiles) {
  const TemporaryFolder folder;
  const auto load = [&](const std::string& text) {
    write_file(folder / "config.json", text);
    return load_recipe(folder / "config.json");
  };
  const Recipe recipe = load(R"({"lr": 1e-4, "lr_backbone": 1e-5, "epochs": 8, "lr_drop": 2, "lr_gamma": 0.5,
      "num_classes": 2, "num_queries": 20, "aux_loss": true, "emphasized_weights": {}, "device": "cuda"})");
  EXPECT_DOUBLE_EQ(recipe.optimizer.backbone_lr_scale, 0.1);
  EXPECT_DOUBLE_EQ(recipe.optimizer.drop_every, 0.25);
  EXPECT_EQ(recipe.model.traits.queries, 20);
  EXPECT_EQ(std::get<Resizing>(recipe.preprocessing).long_side, 800);
  EXPECT_TRUE(recipe.loss.auxiliary);
  EXPECT_EQ(load(recipe.json).json, recipe.json);
  EXPECT_EQ(load(R"({"lr": 5e-5, "num_classes": 6})").json, load_recipe("tatr-structure").json);
  EXPECT_THAT([&] { load(R"({"lr": 1, "masks": true})"); }, is_refused_with("masks"));
  EXPECT_THAT([&] { load(R"({"lr": 1, "nhead": 4})"); }, is_refused_with("nheads"));
}

TEST(Recipe, EarlierNamesAreForStoredFilesAlone) {
  EXPECT_EQ(load_recipe("tests/stored/run_v1/recipe.json").optimizer.muon_lr_scale, 2);
  EXPECT_THAT([] { load_recipe("table", {"optimizer.muon_share=3"}); }, is_refused_with("muon_share"));
}

// If this fails, a setting is new: raise kRecipeVersion, and have upgraded_recipe give it the value that old runs had.
TEST(Recipe, AStoredOneTakesNothingFromTodaysDefaults) {
  for (const std::string file : {"tests/stored/run_v1/recipe.json", "tests/stored/run_v2/recipe.json"}) {
    const auto unordered = [](const std::string& text) { return nlohmann::json::parse(text); };
    EXPECT_EQ(unordered(recipe_text(upgraded_recipe({read_json_object(file), file}))),
              unordered(load_recipe(file).json));
  }
}

TEST(Recipe, OneOfFormat2HasNoMasksInt8EchoesOrTiles) {
  for (const char* name : {"detector", "rfdetr-n", "dfine-n"}) {
    auto today = nlohmann::json::parse(load_recipe(name, {"augmentation.echoes=1"}).json);
    if (today["model"].contains("int8")) today["model"]["int8"] = false;
    Json stored = Json::parse(today.dump());
    stored["format_version"] = 2;
    for (const char* section : {"model", "augmentation", "loss"}) {
      for (const char* key :
           {"masks", "int8", "mask_feed_forward", "mask_shrink", "echoes", "tile", "mask_weight", "dice_weight"})
        stored[section].erase(key);
    }
    EXPECT_EQ(nlohmann::json::parse(recipe_text(upgraded_recipe({stored, name}))), today);
  }
}

TEST(Recipe, HasAVersion) {
  const TemporaryFolder folder;
  Json recipe = Json::parse(load_recipe("table").json);
  EXPECT_EQ(recipe.at("format_version"), 4);
  recipe["format_version"] = 5;
  write_file(folder / "newer.json", recipe.dump());
  EXPECT_THAT([&] { load_recipe(folder / "newer.json"); }, is_refused_with("newer release"));
}

TEST(Recipe, HasTheSameEngineSettingsForEveryArchitecture) {
  const auto keys_of = [](const char* recipe, const char* section) {
    const auto values = Json::parse(load_recipe(recipe).json)[section].get<std::map<std::string, Json>>();
    std::vector<std::string> keys;
    keys.reserve(values.size());
    for (const auto& item : values) keys.push_back(item.first);
    return keys;
  };
  for (const char* section : {"augmentation", "optimizer", "train"}) {
    for (const char* recipe : {"table", "rtdetr-r18", "dfine-n", "detector"})
      EXPECT_EQ(keys_of(recipe, section), keys_of("tatr-structure", section));
  }
}

TEST(Recipe, NamesWhatIsWrong) {
  const auto with = [](const std::string& change) { return [=] { load_recipe("table", {change}); }; };
  EXPECT_THAT(with("train.batchsize=2"), is_refused_with("train.batch_size"));
  EXPECT_THAT(with("train.batch_size=0"), is_refused_with("train.batch_size"));
  EXPECT_THAT(with("train.batch_size=2.5"), is_refused_with("2.5"));
  EXPECT_THAT(with("model.width=100"), is_refused_with("model.width"));
  EXPECT_THAT(with("loss.solver=scipy"), is_refused_with("dlib"));
  EXPECT_THAT(with("loss.line_copies=0"), is_refused_with("loss.line_copies"));
  EXPECT_THAT(with("optimizer=3"), is_refused_with("optimizer"));
  EXPECT_THAT([] { load_recipe("tabel"); }, is_refused_with("table"));
}

TEST(Recipe, AllowsAZeroCostWeightButNotThree) {
  EXPECT_EQ(load_recipe("table", {"loss.class_weight=0", "loss.l1_weight=0"}).loss.cost.l1_weight, 0);
  EXPECT_THAT([] { load_recipe("table", {"loss.class_weight=0", "loss.l1_weight=0", "loss.giou_weight=0"}); },
              is_refused_with("giou_weight"));
}

}  // namespace
}  // namespace detr::test
