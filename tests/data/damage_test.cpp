// Seeded changes to the files of a data set end in a result or an InputError, never in a sanitizer's report.
#include <sys/resource.h>

#include <opencv2/core.hpp>
#include <sstream>

#include "base/checksum.h"
#include "data/annotations/index.h"
#include "data/annotations/json_lists.h"
#include "data/annotations/load.h"
#include "data/checks/checks.h"
#include "data/images/image.h"
#include "detr/tables.h"
#include "tests/support/damage.h"
#include "tests/support/files.h"

namespace detr::test {
namespace {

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
  fuzz(GetParam().second, [&](const std::string& bytes) {
    write_file(folder / GetParam().first, bytes);
    BoxRepair repair(BadBoxes::kRepair);
    const Dataset dataset = read_layout(recognise_layout(folder / ""), {.masks = true}, repair);
    const std::string index = encoded({dataset, check_labels(dataset).lines()});
    EXPECT_EQ(encoded(decoded(index)), index);
  });
}

INSTANTIATE_TEST_SUITE_P(
    Formats, DamagedLabels,
    testing::Values(
        NamedText{"a.xml",
                  "<annotation><size><width>20</width></size><object><name>table row</name><bndbox><xmin>1.5"
                  "</xmin><ymin>1</ymin><xmax>9</xmax><ymax>19</ymax></bndbox></object></annotation>"},
        NamedText{"a.json", R"({"images": [{"id": 1, "file_name": "a.png", "width": 20}], "categories": [{"id": 1}],
                        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1.5, 1, 8, 18], "area": 3}]})"},
        NamedText{"masks.json", R"({"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1}],
            "annotations": [{"image_id": 1, "category_id": 1, "segmentation": [[1.5, 1, 8, 18, -3, 30]]},
            {"image_id": 1, "category_id": 1, "segmentation": {"size": [20, 20], "counts": [45, 9, 12, 8, 326]}},
            {"image_id": 1, "category_id": 1, "segmentation": {"size": [20, 20], "counts": "]19<Oj9"}}]})"},
        NamedText{"a.txt", "0 0.5 0.5 0.2 0.2\n3 .1 .1 .2 .9 .7 .3\n"},
        NamedText{"data.yaml", "train: [.]\nval: x\nnc: 2\nkpt_shape: [2, 3]\nnames:\n  0: a\n  1: 'b'\n"},
        NamedText{"cvat.xml", R"(<?xml version="1.0" encoding="cp1251"?><annotations><image name="a.png" width="20">
            <box label="a" xtl="1" ytl="2" xbr="9" ybr="8" rotation="30"/><polygon label="b" points="1,2;9,2;9,8"/>
            <mask label="d" left="3" top="4" width="5" height="2" rle="1, 3, 2, 4"/>
            <ellipse label="c" cx="9" cy="9" rx="3" ry="2"/></image></annotations>)"},
        NamedText{"labelme.json", R"({"imagePath": "a.png", "imageWidth": 20, "shapes": [
            {"label": "a", "shape_type": "circle", "points": [[9, 9], [9, 12]]},
            {"label": "b", "shape_type": "polygon", "group_id": 1, "points": [[1, 2], [9, 2], [9, 8]]}]})"},
        NamedText{"studio.json", R"([{"data": {"image": "/?d=0123abcd-%61.png"}, "annotations": [{"result": [
            {"original_width": 20, "original_height": 20, "value": {"brushlabels": ["a"],
             "rle": [0, 0, 6, 64, 57, 27, 254, 255, 0, 194, 127, 252, 20, 172, 0]}},
            {"id": "x", "original_width": 20, "original_height": 20,
             "value": {"x": 10, "y": 10, "width": 50, "height": 40, "rotation": 9, "labels": ["a"]}}]}]}])"}),
    [](const auto& file) {
      return fs::path(file.param.first).stem().string() + "_" + extension_of(file.param.first).substr(1);
    });

TEST(DamagedJsonLists, GiveInBatchesWhatTheyGiveWhole) {
  const TemporaryFolder folder;
  const auto entries = [&](size_t batch_bytes) {
    std::vector<std::string> found;
    const auto keep = [&](size_t /*index*/, simdjson::dom::element entry) { found.push_back(simdjson::minify(entry)); };
    const JsonLists lists(folder / "a.json", batch_bytes);
    for (const char* key : {"a", "b"}) found.emplace_back(lists.for_each(key, keep) ? "a list" : "none");
    return found;
  };
  fuzz(R"({"a": [{"x": [1, 2], "y": "]}\\"}, {"z": "\"["}, 3, [4]], "c": {"a": [5]}, "b": [{}, {"k": null}, "x,y"]})",
       [&](const std::string& bytes) {
         write_file(folder / "a.json", bytes);
         const std::vector<std::string> whole = entries(1000);
         EXPECT_EQ(entries(1), whole) << bytes;
       });
}

class DamagedWords : public testing::TestWithParam<NamedText> {};

TEST_P(DamagedWords, AreReadOrRefused) {
  const TemporaryFolder folder;
  cv::Mat page(20, 40, CV_8U);
  cv::RNG(0).fill(page, cv::RNG::UNIFORM, 0, 256);
  write_image(folder / "a-2.png", page);
  fuzz(GetParam().second, [&](const std::string& bytes) {
    write_file(folder / "words", bytes);
    const std::vector<Word> words = read_words_for(folder / "a-2.png", 40, 20, {folder / "words"});
    std::vector<Word> many;
    for (int i = 0; i < 4; ++i) many.insert(many.end(), words.begin(), words.end());
    words_lie_on_ink(page, many);
  });
}

INSTANTIATE_TEST_SUITE_P(
    Formats, DamagedWords,
    testing::Values(NamedText{"json", R"([{"bbox": [1, 2, 14, 8.5], "text": "a", "span_num": 1}])"},
                    NamedText{"tsv",
                              "level\tpage_num\tleft\ttop\twidth\theight\ttext\n1\t2\t0\t0\t40\t20\t###PAGE###\n"
                              "5\t2\t1\t2\t9\t6\tא12.5ב\n"},
                    NamedText{"csv",
                              ";\"Level\";page_num;left;top;width;height;text\r0;1;1;0;0;40;20;\r"
                              "1;5;1;\"1,5\";2;9;6;\"a\"\"\"\r"},
                    NamedText{"hocr",
                              "<div class='ocr_page' title='bbox 0 0 40 20'><b class='ocrx_word' title='bbox 1 2 9 8'>"
                              "<i class='ocrx_cinfo' title='x_bboxes 1'>a</i></b></div>"},
                    NamedText{"poppler",
                              "<html><meta charset=cp1251><page width=2 height=4></page><page width=4 height=2>"
                              "<word xMin=1 yMin=0 xMax=2 yMax=1>a</word></page></html>"}),
    [](const auto& file) { return file.param.first; });

class DamagedTable : public testing::TestWithParam<NamedText> {};

TEST_P(DamagedTable, IsReadOrRefused) {
  const TemporaryFolder folder;
  const fs::path file = folder / ("a." + GetParam().first);
  fuzz(GetParam().second, [&](const std::string& bytes) {
    write_file(file, bytes);
    const Table table = read_table(file);
    EXPECT_TRUE(grits(table, table).exact());
  });
}

INSTANTIATE_TEST_SUITE_P(
    Formats, DamagedTable,
    testing::Values(NamedText{"csv", "sep=;\r\na;\"b\"\"\n\";'=1\r\n\r\n-€1;é\n"},
                    NamedText{"html",
                              "<table><tfoot><tr><td rowspan=200 colspan=300>a<tr><th>&lt;</tfoot><td>b</table>"},
                    NamedText{"json", R"({"cells": [{"rows": [0, 1], "columns": [0], "bbox": [1, 2, 3, 4], "text": "a"},
                                                    {"rows": [1], "columns": [1]}]})"}),
    [](const auto& file) { return file.param.first; });

TEST(DamagedExif, IsReadOrPassedOver) {
  using std::string_literals::operator""s;
  const std::string exif = "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\x08\0\0\0"s;
  const std::string png =
      "\x89PNG\r\n\x1A\n\0\0\0\x0DIHDR\0\0\0\x07\0\0\0\x03.........\0\0\0\x1A"s + "eXIf" + exif + "........IDAT";
  const std::string webp = "RIFF\x38\0\0\0WEBPVP8X\x0A\0\0\0....\x06\0\0\x02\0\0EXIF\x1A\0\0\0"s + exif;
  for (const std::string& good : {png, webp}) {
    EXPECT_EQ(read_header(good).value_or(ImageHeader()).orientation, 6);
    fuzz(good, [](const std::string& bytes) {
      const std::vector<char> exact(bytes.begin(), bytes.end());
      const std::string_view view(exact.data(), exact.size());
      has_later_pages(view.substr(std::min(view.find("II"), view.size())));
      if (!read_header(view)) throw InputError("no header");
    });
  }
}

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
