// The fuzz targets on seeded changes to whole files, under sanitizers.
#include "base/random.h"
#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

class DamagedWeights : public testing::TestWithParam<std::string> {
 protected:
  // In a buffer of its own size, so that the sanitizer knows its end.
  static bool is_accepted(std::string_view bytes) {
    const std::vector<char> exact(bytes.begin(), bytes.end());
    return read_or_refuse(GetParam().ends_with(".pth") ? index_pth : index_safetensors, {exact.data(), exact.size()});
  }

  std::string whole_ = read_bytes("tests/fuzz/seeds/" + GetParam());
};

TEST_P(DamagedWeights, AreRefusedWhenCutOff) {
  ASSERT_TRUE(is_accepted(whole_));
  // A zip archive's last bytes say nothing.
  for (size_t length = 0; length + 22 < whole_.size(); ++length)
    EXPECT_FALSE(is_accepted(whole_.substr(0, length))) << length;
}

TEST_P(DamagedWeights, NeverLeadOutsideTheFile) {
  Random random{0};
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 5000; ++round) {
    std::string bytes = whole_;
    for (int changes = random.integer(1, 3); changes > 0; --changes) {
      const char value = random.chance(0.5) ? random.pick(whole_) : static_cast<char>(random.integer(0, 255));
      bytes.replace(random.integer(0, static_cast<int>(bytes.size()) - 1), random.chance(0.9) ? 1 : 0, 1, value);
    }
    ++outcomes.at(is_accepted(bytes) ? 1 : 0);
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(100)));
}

INSTANTIATE_TEST_SUITE_P(Seeds, DamagedWeights,
                         testing::Values("zip.pth", "old.pth", "protocol4.pth", "plain.safetensors"),
                         [](const auto& file) { return file.param.substr(0, file.param.find('.')); });

}  // namespace
}  // namespace detr::test
