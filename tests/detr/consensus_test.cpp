#include "detr/models/vit/consensus.h"

#include <gtest/gtest.h>

namespace detr {
namespace {

// Each row has two classes' scores, and a box's centre and size.
Predictions answer_of(const std::vector<float>& rows) {
  const at::Tensor all = at::tensor(rows).view({1, 1, -1, 6});
  return {all.slice(3, 0, 2).logit(), all.slice(3, 2)};
}

void expect_query(const Predictions& joint, int64_t query, const std::vector<float>& row) {
  const at::Tensor found = at::cat({joint.logits.sigmoid(), joint.boxes}, 3)[0][0][query];
  EXPECT_TRUE(found.allclose(at::tensor(row), 0, 0.005)) << found;
}

TEST(Consensus, AveragesWhatMembersShareAndHalvesWhatOnlyOneSees) {
  const Predictions joint = consensus_of({answer_of({0.9, 0.1, 0.20, 0.2, 0.2, 0.2, 0.1, 0.8, 0.7, 0.7, 0.1, 0.1}),
                                          answer_of({0.1, 0.2, 0.50, 0.5, 0.1, 0.1, 0.3, 0.2, 0.24, 0.2, 0.2, 0.2})},
                                         0.55);
  ASSERT_EQ(joint.logits.size(2), 2);
  expect_query(joint, 0, {0.6, 0.15, 0.21, 0.2, 0.2, 0.2});
  expect_query(joint, 1, {0.05, 0.4, 0.7, 0.7, 0.1, 0.1});
}

TEST(Consensus, LowersARepeatButNotAnotherClassInTheSamePlace) {
  const Predictions joint = consensus_of(
      {answer_of({0.9, 0.1, 0.5, 0.5, 0.4, 0.4, 0.8, 0.1, 0.51, 0.5, 0.4, 0.4, 0.1, 0.7, 0.5, 0.52, 0.4, 0.4})}, 0.55);
  expect_query(joint, 0, {0.9, 0, 0.5, 0.5, 0.4, 0.4});
  expect_query(joint, 1, {0, 0.7, 0.5, 0.52, 0.4, 0.4});
  expect_query(joint, 2, {0.068, 0, 0.51, 0.5, 0.4, 0.4});
}

TEST(Consensus, KeepsOneOfTwoEqualAnswersAndItsMask) {
  Predictions answer = answer_of({0.1, 0.6, 0.2, 0.2, 0.2, 0.2, 0.9, 0.1, 0.7, 0.7, 0.2, 0.2});
  answer.extras["mask"] = at::arange(8, at::kFloat).view({1, 1, 2, 2, 2});
  const Predictions joint = consensus_of({answer, answer}, 0.55);
  expect_query(joint, 0, {0.9, 0.1, 0.7, 0.7, 0.2, 0.2});
  expect_query(joint, 1, {0.1, 0.6, 0.2, 0.2, 0.2, 0.2});
  EXPECT_TRUE(joint.extras.at("mask").equal(answer.extras["mask"].flip(2)));
}

}  // namespace
}  // namespace detr
