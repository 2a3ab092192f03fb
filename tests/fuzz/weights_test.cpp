// The fuzz targets on seeded changes to whole files, under sanitizers.
#include "base/byte_writer.h"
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

// The seed, with the same bytes put at `offset` into each entry of its directory.
std::string zip_with(size_t offset, const std::string& field) {
  std::string bytes = read_bytes("tests/fuzz/seeds/zip.pth");
  for (size_t at = 0; (at = bytes.find("PK\1\2", at + 1)) != std::string::npos;) {
    bytes.replace(at + offset, field.size(), field);
  }
  return bytes;
}

TEST(ZippedWeights, NeedNoCrcAndNeverExpand) {
  constexpr size_t kMethod = 10;
  constexpr size_t kCrc = 16;
  constexpr size_t kSizes = 20;
  const StoredWeights weights = index_pth(zip_with(kCrc, bytes_of(0)), "a.pth");
  EXPECT_EQ(weights.tensors.at("count").bytes, bytes_of(int64_t{7}));
  EXPECT_THAT([] { index_pth(zip_with(kMethod, "\x08"), "a.pth"); }, is_refused_with("is compressed"));
  // Each would fit, but they overlap.
  EXPECT_THAT([] { index_pth(zip_with(kSizes, bytes_of(700) + bytes_of(700)), "a.pth"); },
              is_refused_with("larger than the file"));
}

}  // namespace
}  // namespace detr::test
