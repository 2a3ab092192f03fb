// Seeded changes to the files of a data set end in a result or an InputError, never in a sanitizer's report.
#include <sys/resource.h>

#include <opencv2/core.hpp>
#include <sstream>

#include "base/checksum.h"
#include "base/random.h"
#include "data/annotations/index.h"
#include "data/annotations/load.h"
#include "data/checks/checks.h"
#include "data/images/image.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

std::string damaged(std::string bytes, Random& random) {
  const int last = static_cast<int>(bytes.size()) - 1;
  const int place = random.integer(0, last);
  if (random.chance(0.1)) return bytes.substr(0, place);
  if (random.chance(0.2))
    return bytes.insert(place, random.pick(std::array{"e308", "-", "99999999999", "[", "<", "\n"}));
  bytes[place] = random.chance(0.5) ? random.pick(bytes) : static_cast<char>(random.integer(0, 255));
  return bytes;
}

std::string encoded(const IndexedDataset& indexed) {
  std::ostringstream stream;
  encode_index(indexed, stream);
  return stream.str();
}

IndexedDataset decoded(const std::string& bytes) {
  std::istringstream stream(bytes);
  return decode_index(stream);
}

// The shorter first, since the decoder may turn a TIFF. Nothing if it gives up.
std::optional<std::pair<int64_t, int64_t>> decoded_sides(const fs::path& file, const std::string& bytes) try {
  write_file(file, bytes);
  const cv::Mat image = read_image(file, Colour::kGrey);
  return std::minmax(image.cols, image.rows);
} catch (const InputError&) {
  return {};
}

using NamedText = std::pair<std::string, std::string>;

class DamagedLabels : public testing::TestWithParam<NamedText> {};

TEST_P(DamagedLabels, AreReadOrRefused) {
  const TemporaryFolder folder;
  write_image(folder / "a.png", cv::Mat(20, 20, CV_8U, 255));
  write_file(folder / "a.txt", "0 0.5 0.5 0.2 0.2");
  Random random{0};
  std::array<int, 2> outcomes{};
  for (int round = 0; round < 500; ++round) {
    write_file(folder / GetParam().first, damaged(GetParam().second, random));
    try {
      BoxRepair repair(BadBoxes::kRepair);
      const Dataset dataset = read_layout(recognise_layout(folder / ""), {}, repair);
      const std::string index = encoded({dataset, check_labels(dataset).lines()});
      EXPECT_EQ(encoded(decoded(index)), index);
      ++outcomes[0];
    } catch (const InputError&) {
      ++outcomes[1];
    }
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(10)));
}

INSTANTIATE_TEST_SUITE_P(
    Formats, DamagedLabels,
    testing::Values(
        NamedText{"a.xml",
                  "<annotation><size><width>20</width></size><object><name>table row</name><bndbox><xmin>1.5"
                  "</xmin><ymin>1</ymin><xmax>9</xmax><ymax>19</ymax></bndbox></object></annotation>"},
        NamedText{"a.json", R"({"images": [{"id": 1, "file_name": "a.png", "width": 20}], "categories": [{"id": 1}],
                        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1.5, 1, 8, 18], "area": 3}]})"},
        NamedText{"a.txt", "0 0.5 0.5 0.2 0.2\n3 .1 .1 .2 .9 .7 .3\n"},
        NamedText{"data.yaml", "train: [.]\nval: x\nnames:\n  0: a\n  1: 'b'\n"}),
    [](const auto& file) { return extension_of(file.param.first).substr(1); });

// The limit on pixels rests on this.
TEST(ImageHeader, GivesTheSizeThatTheDecoderFindsEvenInADamagedFile) {
  const TemporaryFolder folder;
  Random random{0};
  for (const char* name : {"a.jpg", "a.png", "a.tif", "a.webp", "a.bmp", "a.pgm"}) {
    write_image(folder / name, cv::Mat(3, 7, CV_8U, 128));
    const ImageHeader header = read_image_header(folder / name).value_or(ImageHeader());
    EXPECT_EQ(std::pair(header.width, header.height), std::pair(7L, 3L)) << name;
    const std::string whole = read_bytes(folder / name);
    int compared = 0;
    for (int round = 0; round < 3000; ++round) {
      const std::string bytes = damaged(whole, random);
      const std::vector<char> exact(bytes.begin(), bytes.end());  // so that the sanitizer knows its end
      const ImageHeader found = read_header({exact.data(), exact.size()}).value_or(ImageHeader());
      const std::pair<int64_t, int64_t> sides = std::minmax(found.width, found.height);
      const auto expected = round < 500 && sides.second <= 1000 ? decoded_sides(folder / name, bytes) : std::nullopt;
      if (!expected) continue;
      EXPECT_EQ(sides, *expected) << name << ", round " << round;
      ++compared;
    }
    EXPECT_GT(compared, 20) << name;
  }
}

TEST(Image, APngThatClaimsAGigabyteTakesNone) {
  const auto peak_kilobytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const TemporaryFolder folder;
  write_image(folder / "a.png", cv::Mat(3, 7, CV_8U, 128));
  std::string bytes = read_bytes(folder / "a.png");
  bytes.at(bytes.find("IDAT") - 4) = 0x40;  // the first byte of the chunk's length
  write_file(folder / "a.png", bytes);
  const long before = peak_kilobytes();
  EXPECT_THAT([&] { read_image(folder / "a.png", Colour::kGrey); }, is_refused_with("it is damaged"));
  EXPECT_LT(peak_kilobytes() - before, 100'000);
}

TEST(Index, KeepsEveryBitOfAnyBox) {
  Random random{0};
  IndexedDataset indexed{{{{-5, "a"}, {"x", "b"}}, {{"id", "name", "path", 3, 4, Split::kTest}}}, {"warning"}};
  std::vector<Object>& objects = indexed.dataset.samples[0].objects;
  for (int i = 0; i < 2000; ++i) {
    const auto number = [&] { return i % 2 == 0 ? random.integer(-99, 1 << 24) / 1e4 : random.uniform(-1, 1e12); };
    const double x = number();
    const Box box{x, number(), number() - x, number()};
    objects.push_back({box, i % 3 == 0 ? number() : box.w * box.h, i % 2, i % 5 == 0});
  }
  const IndexedDataset read = decoded(encoded(indexed));
  EXPECT_EQ(read.warnings, indexed.warnings);
  EXPECT_EQ(read.dataset.categories.at(0).id, Id(-5));
  const auto fields = [](const Object& o) {
    return std::tuple(o.box.x, o.box.y, o.box.w, o.box.h, o.area, o.category, o.crowd);
  };
  EXPECT_TRUE(std::ranges::equal(read.dataset.samples.at(0).objects, objects, {}, fields, fields));
}

TEST(Checksum, HasCastagnolisCheckValue) { EXPECT_EQ(crc32c("9", crc32c("12345678")), 0xE3069283U); }

}  // namespace
}  // namespace detr::test
