// A writer that cannot do what it is asked says so, and loses nothing.
#include <opencv2/core.hpp>

#include "data/images/image.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

cv::Mat speckled(int type) {
  cv::Mat image(40, 50, type);
  cv::RNG(1).fill(image, cv::RNG::UNIFORM, 0, 256);
  return image;
}

TEST(WriteImage, NamesTheFileAndTheFaultAndKeepsTheOldFile) {
  struct Case {
    std::string name;
    cv::Mat image;
    int quality;
    std::string fault;
  };
  const TemporaryFolder folder;
  for (const Case& bad : std::vector<Case>{{"a.txt", speckled(CV_8UC1), 95, "ending"},
                                           {"a", speckled(CV_8UC1), 95, "ending"},
                                           {"a.png", cv::Mat(), 95, "0 x 0"},
                                           {"a.png", speckled(CV_8UC2), 95, "CV_8UC2"},
                                           {"a.png", speckled(CV_32FC1), 95, "CV_32FC1"},
                                           {"a.jpg", speckled(CV_16UC1), 95, "CV_16UC1"},
                                           {"a.pgm", speckled(CV_8UC3), 95, "CV_8UC3"},
                                           {"a.jpg", speckled(CV_8UC1), 101, "quality"},
                                           {"a.jpg", cv::Mat(1, 70000, CV_8U, 255), 95, "70000 x 1"}}) {
    SCOPED_TRACE(bad.name + ", " + bad.fault);
    const fs::path file = folder / bad.name;
    write_file(file, "old");
    EXPECT_THAT([&] { write_image(file, bad.image, bad.quality); },
                testing::ThrowsMessage<Error>(
                    testing::AllOf(testing::StartsWith(file.string()), testing::HasSubstr(bad.fault))));
    EXPECT_TRUE(read_bytes(file) == "old");
  }
}

TEST(WriteImage, HeedsTheQualityUnderEitherEnding) {
  const TemporaryFolder folder;
  for (const char* name : {"a.jpg", "a.JPEG"}) {
    write_image(folder / name, speckled(CV_8UC3), 20);
    EXPECT_TRUE(read_bytes(folder / name) == encode_jpeg(speckled(CV_8UC3), 20)) << name;
  }
}

TEST(WriteImage, KeepsMoreThan8BitsWhereTheFormatHasThem) {
  const TemporaryFolder folder;
  for (const auto& [name, image] :
       {std::pair{"a.png", cv::Mat(3, 3, CV_16U, 100 * 257)}, {"a.tif", cv::Mat(3, 3, CV_32F, 100.0 / 255)}}) {
    write_image(folder / name, image);
    EXPECT_EQ(read_image(folder / name, Colour::kGrey).data[0], 100) << name;
  }
}

TEST(WriteImage, ReportsAFullDisk) {
  const TemporaryFolder folder;
  fs::create_symlink("/dev/full", folder / "a.png");
  EXPECT_THAT([&] { write_image(folder / "a.png", speckled(CV_8UC1)); }, is_refused_with("No space left"));
}

TEST(EncodeJpeg, RefusesWhatJpegCannotHold) {
  EXPECT_THAT([] { encode_jpeg(cv::Mat(1, 70000, CV_8U, 255), 70); }, is_refused_with("70000 x 1"));
}

}  // namespace
}  // namespace detr::test
