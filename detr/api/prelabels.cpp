#include "base/messages.h"
#include "data/images/image.h"
#include "detr/api/internals.h"
#include "predict/card.h"
#include "tables/crop/frame.h"
#include "tables/extraction.h"
#include "tables/grid/grid.h"
#include "tables/page/pages.h"

namespace detr {
namespace {

// A PDF's page is drawn at 150 dpi, and a table keeps this many points of the page round it.
constexpr double kPixelsAPoint = 150.0 / 72;
constexpr double kCropMargin = 20;

std::vector<Object> within_image(std::vector<Object> objects, cv::Size size) {
  for (Object& object : objects) {
    const auto [x, y, w, h] = object.box;
    object.box = box_of(cv::Rect2d(x, y, w, h) & cv::Rect2d({}, size));
  }
  std::erase_if(objects, [](const Object& object) { return std::min(object.box.w, object.box.h) < 0.5; });
  return objects;
}

// The grid's labels, of those classes that the model has.
std::vector<Object> grid_labels(const Table& table, const std::vector<Category>& classes, cv::Size size) {
  const std::vector<int> own = match_categories(table_classes(), {classes});
  std::vector<Object> labels = label_table(table);
  for (Object& label : labels) label.category = own[label.category];
  std::erase_if(labels, [](const Object& label) { return label.category < 0; });
  return within_image(std::move(labels), size);
}

// A part of an image, turned so that its table is upright. The words and the table are in other units, by `scale`.
Prelabels upright_crop(const cv::Mat& image, cv::Rect area, double scale, const std::vector<Word>& words,
                       ExtractedTable found, const std::vector<Category>& classes) {
  const Turn turn = turn_of_table(found);
  const Box whole = box_of(cv::Rect({}, area.size()));
  const auto cropped = [&](const Box& box) {
    return Box{(box.x * scale) - area.x, (box.y * scale) - area.y, box.w * scale, box.h * scale};
  };
  Prelabels result{.image = turned_upright(image(area), turn).clone(), .score = found.score};
  for (Word word : words) {
    if (share_in(cropped(word.box), whole) < 0.5) continue;
    word.box = upright(cropped(word.box), turn, whole);
    result.words.push_back(std::move(word));
  }
  map_boxes(found, [&](const Box& box) { return upright(cropped(box), turn, whole); });
  result.objects = grid_labels(found.table, classes, result.image.size());
  return result;
}

}  // namespace

Prelabeller::Prelabeller(const Detector& detector, double threshold) : detector_(detector), threshold_(threshold) {
  if (threshold <= 0)
    threshold_ = detector.card().advised_threshold > 0 ? detector.threshold() : detector.card().threshold;
  if (table_parts_of(detector.classes()).empty()) return;
  Extraction extraction{.model = detector, .options = {.threshold = threshold_}};
  const Backend backend = torch_backend(Internals::of(detector).device);
  for_pages_ = std::make_shared<TableExtractor>(extractor_for(extraction, backend));
  extraction.finder = "none";  // an image's labels are those of one table
  for_images_ = std::make_shared<TableExtractor>(extractor_for(extraction, backend));
}

Prelabels Prelabeller::label(const cv::Mat& image, const std::vector<Word>& words, const std::string& source) const {
  if (for_images_) {
    const ExtractedTable found = for_images_->extract(image, words, source)[0];
    if (turn_of_table(found) != Turn::kUpright)
      return upright_crop(image, {{}, image.size()}, 1, words, found, detector_.classes());
    return {{}, words, grid_labels(found.table, detector_.classes(), image.size()), found.score};
  }
  // Each detection that is kept may be wrong, and each that is dropped may be right.
  constexpr double kFaintest = 0.1;
  std::vector<Object> objects;
  double expected_mistakes = 0;
  for (const Detection& found : detector_.detect(image, std::min(threshold_, kFaintest), words)) {
    const Mask* mask = find_mask(found.fields);
    if (found.score >= threshold_)
      objects.push_back({found.box, mask != nullptr ? mask_area(*mask) : 0, found.category, false, found.fields});
    expected_mistakes += found.score >= threshold_ ? 1 - found.score : found.score;
  }
  return {{}, words, within_image(std::move(objects), image.size()), 1 / (1 + expected_mistakes)};
}

std::vector<Prelabels> Prelabeller::label_page(const Document& document, int page) const {
  const std::unique_ptr<Page> shown = document.page(page);
  const std::vector<ExtractedTable> tables =
      for_pages_ ? for_pages_->extract_page(document, page) : std::vector<ExtractedTable>();
  if (for_pages_ && tables.empty()) return {};
  const cv::Size2d size = shown->size();
  const cv::Mat picture = shown->picture(kPixelsAPoint * std::max(size.width, size.height));
  const double scale = picture.cols / size.width;
  std::vector<Word> words = shown->words();
  if (!for_pages_) {
    Prelabels whole = upright_crop(picture, {{}, picture.size()}, scale, words, {}, detector_.classes());
    Prelabels labelled = label(picture, whole.words, document.name());
    labelled.image = picture;
    return {labelled};
  }
  std::vector<Prelabels> crops;
  const double margin = kCropMargin * kPixelsAPoint;
  for (const ExtractedTable& found : tables) {
    const auto [x, y, w, h] = found.box;
    const cv::Rect area =
        cv::Rect2d((x * scale) - margin, (y * scale) - margin, (w * scale) + (2 * margin), (h * scale) + (2 * margin));
    crops.push_back(
        upright_crop(picture, area & cv::Rect({}, picture.size()), scale, words, found, detector_.classes()));
  }
  return crops;
}

}  // namespace detr
