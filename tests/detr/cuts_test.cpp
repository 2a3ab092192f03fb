#include "detr/models/axial/cuts.h"

#include <ATen/ops/tensor.h>

#include "tests/support/tensors.h"

namespace detr::test {
namespace {

// Two rows that nearly meet, one of them found twice, the whole table, and doubtful boxes.
TEST(Cuts, EdgesThatNearlyAgreeAreOne) {
  const auto padded = [](std::vector<float> values, float rest) {
    values.resize(40, rest);
    return at::tensor(values).unsqueeze(0);
  };
  for (const bool fixed : {false, true}) {
    const Bands bands = find_bands(padded({0.9, 0.9, 0.3, 0.8}, 0.1), padded({0.3, 0.71, 0.31, 0.5}, 0.45),
                                   padded({0.4, 0.38, 0.4, 0.8}, 0.5), fixed);
    EXPECT_EQ(bands.real.size(1) > 2, fixed);
    EXPECT_TRUE(is_close(bands.from.masked_select(bands.real), at::tensor({0.1F, 0.51F}), 0.01));
    EXPECT_TRUE(is_close(bands.to.masked_select(bands.real), at::tensor({0.51F, 0.9F}), 0.01));
  }
}

}  // namespace
}  // namespace detr::test
