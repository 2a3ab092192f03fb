// Rendered tables whose labels and words are exact, for training without any download.
#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sstream>

#include "base/messages.h"
#include "base/parallel.h"
#include "data/data.h"
#include "data/images/image.h"
#include "data/synth/pictures.h"

namespace detr {
namespace {

constexpr int64_t kValidationEvery = 10;

// conda rewrites the path within the program, so the compiler must not know its length.
fs::path default_fonts() {
  const char* const volatile folder = DETR_FONT_DIR;
  return static_cast<const char*>(folder);
}

std::vector<synth::Kind> kinds_named(const std::vector<std::string>& names) {
  using synth::Kind;
  if (names.empty()) return {Kind::kArticle, Kind::kArticle, Kind::kArticle, Kind::kAccounts};
  std::vector<Kind> kinds;
  for (const std::string& name : names) {
    const size_t before = kinds.size();
    for (size_t i = 0; i < synth::kKindNames.size(); ++i) {
      if (name == "all" || name == synth::kKindNames.at(i)) kinds.push_back(static_cast<Kind>(i));
    }
    if (kinds.size() > before) continue;
    throw InputError("--kinds: expected all, {}; found \"{}\".", fmt::join(synth::kKindNames, ", "), name);
  }
  return kinds;
}

bool is_validation(int64_t index) { return index % kValidationEvery == kValidationEvery - 1; }
std::string stem_of(uint64_t seed, int64_t index) { return fmt::format("synth_{}_{:06}", seed, index); }

std::string annotation_name(uint64_t seed, int64_t index) {
  return fmt::format("{}/{}.xml", is_validation(index) ? "val" : "train", stem_of(seed, index));
}

// (x0, y0, x1, y1), to a hundredth of a pixel.
std::array<double, 4> corners_of(const cv::Rect2d& box) {
  std::array corners = {box.x, box.y, box.br().x, box.br().y};
  for (double& value : corners) value = std::round(100 * value) / 100;
  return corners;
}

std::string voc_text(const std::string& image, const synth::Picture& picture) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("annotation");
  const auto add = [](pugi::xml_node parent, const char* tag, const auto& value) {
    parent.append_child(tag).text() = fmt::to_string(value).c_str();
  };
  add(root, "filename", image);
  const pugi::xml_node size = root.append_child("size");
  add(size, "width", picture.pixels.cols);
  add(size, "height", picture.pixels.rows);
  add(size, "depth", 3);
  for (const auto& [name, bounds] : picture.objects) {
    pugi::xml_node object = root.append_child("object");
    add(object, "name", name);
    const pugi::xml_node box = object.append_child("bndbox");
    constexpr std::array kTags = {"xmin", "ymin", "xmax", "ymax"};
    for (size_t i = 0; i < kTags.size(); ++i) add(box, kTags[i], corners_of(bounds)[i]);
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

std::string words_text(const synth::Picture& picture) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const auto& [text, box] : picture.words) {
    list.push_back({{"bbox", corners_of(box)},
                    {"text", text},
                    {"flags", 0},
                    {"span_num", list.size()},
                    {"line_num", 0},
                    {"block_num", 0}});
  }
  return list.dump();
}

void write_picture(const SynthOptions& options, const synth::Stock& stock, int64_t index) {
  Random random{options.seed, static_cast<uint64_t>(index)};
  const synth::Picture picture = (options.pages ? synth::picture_of_page : synth::picture_of_table)(stock, random);

  // The annotation goes last, so that an interrupted run leaves none without its image.
  const std::string stem = stem_of(options.seed, index);
  write_image(options.out / "images" / (stem + ".jpg"), picture.pixels, random.integer(65, 95));
  write_file(options.out / "words" / (stem + "_words.json"), words_text(picture));
  write_file(options.out / annotation_name(options.seed, index), voc_text(stem + ".jpg", picture));
}

}  // namespace

SynthCounts write_synthetic_tables(const SynthOptions& options) {
  if (options.out.empty() || options.count < 1) throw InputError("rendering needs a folder, and a count of 1 or more.");
  if (is_folder(options.out) && !list_folder(options.out).empty()) {
    throw InputError("{} is not empty, and rendered tables would mix with what it holds.\nChoose another --out.",
                     options.out.string());
  }
  const synth::Stock stock{synth::find_families(options.fonts.empty() ? default_fonts() : options.fonts),
                           kinds_named(options.kinds)};
  make_folder(options.out);
  parallel_each(options.count, threads_or_cores(options.threads),
                [&](size_t i) { write_picture(options, stock, static_cast<int64_t>(i)); });

  std::string train;
  std::string val;
  for (int64_t i = 0; i < options.count; ++i)
    (is_validation(i) ? val : train) += annotation_name(options.seed, i) + '\n';
  write_file(options.out / "train_filelist.txt", train);
  write_file(options.out / "val_filelist.txt", val);
  return {options.count - (options.count / kValidationEvery), options.count / kValidationEvery};
}

}  // namespace detr
