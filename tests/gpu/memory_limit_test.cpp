// A GPU's memory running out, made up.
#include "detr/train/memory_limit.h"

#include <numeric>

#include "tests/support/fake_recorder.h"
#include "tests/support/surroundings.h"

namespace detr::test {
namespace {

// Each image's count of targets is its index.
Batch counted_images(int64_t size, int64_t height) {
  Batch batch{.size = size, .height = height, .width = 10, .counts = std::vector<int64_t>(size)};
  std::iota(batch.counts.begin(), batch.counts.end(), 0);
  return batch;
}

// The images of each piece in the step that succeeded, where there is room for so many rows of pixels.
using Pieces = std::vector<std::vector<int64_t>>;
Pieces step_in_room(int64_t rows, MemoryLimit& limit, const Batch& batch, GraphCache* graphs = nullptr) {
  Pieces taken;
  limit.step_within({&batch, 1}, graphs, [&](std::span<const Batch> pieces) {
    taken.clear();
    for (const Batch& piece : pieces) {
      TORCH_CHECK_WITH(OutOfMemoryError, piece.size * piece.height <= rows, "CUDA out of memory.");
      taken.push_back(piece.counts);
    }
  });
  return taken;
}

TEST(OutOfMemory, DropsTheGraphsThenSplitsTheBatchAndSaysSo) {
  const auto pool = std::make_shared<int>();
  GraphCache graphs(std::make_unique<FakeRecorder>(pool));
  MemoryLimit limit(1);
  EXPECT_THAT(warnings_of([&] {
                EXPECT_EQ(step_in_room(20, limit, counted_images(5, 10), &graphs), (Pieces{{0, 1}, {2, 3}, {4}}));
              }),
              testing::ElementsAre(testing::HasSubstr("graphs are dropped"), testing::HasSubstr("3 at a time"),
                                   testing::HasSubstr("2 at a time")));
  EXPECT_EQ(pool.use_count(), 1);

  EXPECT_THAT(warnings_of([&] {
                EXPECT_EQ(step_in_room(20, limit, counted_images(3, 10), &graphs), (Pieces{{0, 1}, {2}}));
                EXPECT_EQ(step_in_room(20, limit, counted_images(4, 5), &graphs), (Pieces{{0, 1, 2, 3}}));
              }),
              testing::IsEmpty());
}

TEST(OutOfMemory, OnOneImageOrInSeveralProcessesIsAnErrorWithARemedy) {
  MemoryLimit alone(1);
  EXPECT_THAT([&] { step_in_room(5, alone, counted_images(2, 8)); }, throws_error_with("one image of 10 x 8"));
  MemoryLimit one_of_two(2);
  EXPECT_THAT([&] { step_in_room(8, one_of_two, counted_images(2, 8)); }, throws_error_with("train.accumulate"));
}

TEST(SliceOfABatch, HasItsOwnImagesTargetsWordsAndFields) {
  const Batch batch{.size = 2,
                    .height = 1,
                    .width = 1,
                    .max_targets = 1,
                    .pixels = {1, 2, 3, 4, 5, 6},
                    .labels = {7, 8},
                    .boxes = {1, 1, 1, 1, 2, 2, 2, 2},
                    .counts = {0, 1},
                    .words = {1, {3, 3, 3, 3, 4, 4, 4, 4}, {0, 1, 1}, {10, 11, 12}, {5, 6, 7}},
                    .extents = {1, 2, 3, 4},
                    .fields = {{"angle", {}, {1, 2}}, {kMaskField, {1, 2}, {}, {5, 6, 7, 8}}},
                    .comes_again = false};
  const Batch second{.size = 1,
                     .height = 1,
                     .width = 1,
                     .max_targets = 1,
                     .pixels = {4, 5, 6},
                     .labels = {8},
                     .boxes = {2, 2, 2, 2},
                     .counts = {1},
                     .words = {1, {4, 4, 4, 4}, {0, 0}, {11, 12}, {6, 7}},
                     .extents = {3, 4},
                     .fields = {{"angle", {}, {2}}, {kMaskField, {1, 2}, {}, {7, 8}}},
                     .comes_again = false};
  EXPECT_TRUE(slice_of(batch, 1, 2) == second);
  EXPECT_TRUE(slice_of(batch, 0, 2) == batch);
}

}  // namespace
}  // namespace detr::test
