#include "tables/review/pictures.h"

#include <opencv2/imgproc.hpp>

#include "base/messages.h"
#include "data/annotations/voc.h"
#include "data/images/image.h"
#include "tables/grid/fill.h"

namespace detr {
namespace {

// A usual sheet has about 150 dpi, and a crop keeps this share of the sheet's long side round its table.
constexpr double kSideToTrainOn = 1700;
constexpr double kShareRoundACrop = 0.024;

// In PASCAL VOC, where a picture that has no labels yet is left out.
void write_labelled(const fs::path& file, const cv::Mat& image, std::vector<Object> objects,
                    const std::vector<Category>& classes) {
  for (Object& object : objects) object.box = part_on_page(object.box, image.size());
  std::erase_if(objects, [](const Object& object) { return std::min(object.box.w, object.box.h) < 0.5; });
  const Sample sample{.name = file.filename().string(), .width = image.cols, .height = image.rows, .objects = objects};
  write_file(file, encode_png(image, file.string()));
  write_file(fs::path(file).replace_extension(".xml"), voc_text(sample, classes));
}

// With level boxes that end at the text, as labels have them.
Table tight_table(const Stencil& stencil, const std::vector<Word>& words) {
  Table table = stencil.filled({}, "the table");
  fill_cells(table, stencil.grid(), stencil.levelled(stencil.covered(words)), false);
  return table;
}

// The level part of a page, at `scale` pixels to its unit.
cv::Mat level_crop(const cv::Mat& picture, cv::Size2d page, const Stencil& stencil, const Box& part, double scale) {
  const auto pixel_at = [&](double x, double y) {
    const Box point = stencil.on_page({part.x + (x / scale), part.y + (y / scale), 0, 0});
    return cv::Point2d(point.x * picture.cols / page.width, point.y * picture.rows / page.height);
  };
  const cv::Point2d corner = pixel_at(0, 0);
  const cv::Point2d across = pixel_at(1, 0) - corner;
  const cv::Point2d down = pixel_at(0, 1) - corner;
  cv::Mat crop;
  cv::warpAffine(picture, crop, cv::Matx23d(across.x, down.x, corner.x, across.y, down.y, corner.y),
                 {cvCeil(part.w * scale), cvCeil(part.h * scale)}, cv::INTER_CUBIC + cv::WARP_INVERSE_MAP,
                 cv::BORDER_CONSTANT, cv::Scalar::all(255));
  return crop;
}

}  // namespace

TrainingPictures::TrainingPictures(const fs::path& review_folder, std::string stem)
    : folder_(review_folder / "pictures"), stem_(std::move(stem)) {}

fs::path TrainingPictures::page_file(const char* ending) const { return folder_ / "pages" / (stem_ + ending); }

fs::path TrainingPictures::table_file(int table, const char* ending) const {
  return folder_ / "tables" / fmt::format("{}-{}{}", stem_, table, ending);
}

bool TrainingPictures::are_newer_than(const fs::path& file) const {
  return exist() && fs::last_write_time(page_file(".xml")) > fs::last_write_time(file);
}

void TrainingPictures::remove() const {
  for (const char* ending : {".xml", ".png"}) {
    remove_file(page_file(ending));
    for (int table = 1; is_file(table_file(table, ending)); ++table) remove_file(table_file(table, ending));
  }
}

// The page's labels come last, and so say that all is there.
void TrainingPictures::write(const Page& page, const MarkedPage& marked) const {
  const cv::Mat picture = page.picture(kSideToTrainOn * page.sheets());
  const double scale = picture.cols / marked.size.width;
  const double stretch = picture.rows / marked.size.height;
  const double margin = kShareRoundACrop * std::max(marked.size.width, marked.size.height);
  remove();
  std::vector<Object> tables;
  for (const MarkedTable& marked_table : marked.tables) {
    const Stencil& stencil = marked_table.stencil;
    ExtractedTable found{tight_table(stencil, marked.words)};
    const Box level = found.table.box();
    const Box shown = stencil.on_page(level);
    tables.push_back(
        {{shown.x * scale, shown.y * stretch, shown.w * scale, shown.h * stretch}, 0, stencil.is_sideways() ? 1 : 0});
    const Box part{level.x - margin, level.y - margin, level.w + (2 * margin), level.h + (2 * margin)};
    map_boxes(found, [&](const Box& box) {
      return Box{(box.x - part.x) * scale, (box.y - part.y) * scale, box.w * scale, box.h * scale};
    });
    write_labelled(table_file(static_cast<int>(tables.size()), ".png"),
                   level_crop(picture, marked.size, stencil, part, scale), label_table(found.table), table_classes());
  }
  write_labelled(page_file(".png"), picture, std::move(tables), {{0, "table"}, {1, "table rotated"}});
}

}  // namespace detr
