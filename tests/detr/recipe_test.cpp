#include "detr/config/recipe.h"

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
  EXPECT_EQ(std::get<AxialOptions>(recipe.model).width, std::get<AxialOptions>(load_recipe("table").model).width);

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
  EXPECT_EQ(std::get<DetrOptions>(recipe.model).queries, 20);
  EXPECT_EQ(std::get<Resizing>(recipe.preprocessing).long_side, 800);
  EXPECT_TRUE(recipe.loss.auxiliary);
  EXPECT_EQ(load(recipe.json).json, recipe.json);
  EXPECT_EQ(load(R"({"lr": 5e-5, "num_classes": 6})").json, load_recipe("tatr-structure").json);
  EXPECT_THAT([&] { load(R"({"lr": 1, "masks": true})"); }, is_refused_with("masks"));
  EXPECT_THAT([&] { load(R"({"lr": 1, "nhead": 4})"); }, is_refused_with("nheads"));
}

TEST(Recipe, NamesWhatIsWrong) {
  const auto with = [](const std::string& change) { return [=] { load_recipe("table", {change}); }; };
  EXPECT_THAT(with("train.batchsize=2"), is_refused_with("train.batch_size"));
  EXPECT_THAT(with("train.batch_size=0"), is_refused_with("train.batch_size"));
  EXPECT_THAT(with("train.batch_size=2.5"), is_refused_with("2.5"));
  EXPECT_THAT(with("model.width=100"), is_refused_with("model.width"));
  EXPECT_THAT(with("loss.solver=scipy"), is_refused_with("dlib"));
  EXPECT_THAT(with("optimizer=3"), is_refused_with("optimizer"));
  EXPECT_THAT([] { load_recipe("tabel"); }, is_refused_with("table"));
}

TEST(Recipe, AllowsAZeroCostWeightButNotThree) {
  EXPECT_EQ(load_recipe("table", {"loss.class_weight=0", "loss.l1_weight=0"}).loss.cost.l1_weight, 0);
  EXPECT_THAT(
      [] {
        load_recipe("table", {"loss.class_weight=0", "loss.l1_weight=0", "loss.giou_weight=0"});
      },
      is_refused_with("giou_weight"));
}

}  // namespace
}  // namespace detr::test
