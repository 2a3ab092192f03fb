#include "detr/eval/tally.h"

#include <gtest/gtest.h>

namespace detr::test {
namespace {

// Two cats and a dog. One cat is found, one is taken for a dog, and a third is seen where there is none.
const Dataset kPets{{{0, "cat"}, {1, "dog"}},
                    {{.objects = {{{0, 0, 10, 10}, 0, 0}, {{20, 0, 10, 10}, 0, 0}, {{40, 0, 10, 10}, 0, 1}}}}};
const std::vector<Detection> kSeenPets = {
    {{60, 0, 10, 10}, 0.3, 0, 0}, {{0, 0, 10, 9}, 0.9, 0, 0}, {{20, 0, 10, 10}, 0.6, 1, 0}};

TEST(Confusion, CountsEachObjectAndEachDetectionOnce) {
  EXPECT_EQ(confusion_of(kPets, tally(kPets, kSeenPets, 0.2)),
            (Confusion{{{0, 0}, 1}, {{0, 1}, 1}, {{1, kNoClass}, 1}, {{kNoClass, 0}, 1}}));
}

TEST(CountsByThreshold, AreThoseOfATallyAtEach) {
  for (const auto& [threshold, count] : counts_by_threshold(kPets, kSeenPets)) {
    const Count expected = tally(kPets, kSeenPets, threshold).by_image[0];
    EXPECT_EQ(std::tie(count.right, count.wrong, count.missed),
              std::tie(expected.right, expected.wrong, expected.missed))
        << threshold;
  }
  EXPECT_DOUBLE_EQ(counts_by_threshold(kPets, kSeenPets).at(0.7).f1(), 0.5);
}

}  // namespace
}  // namespace detr::test
