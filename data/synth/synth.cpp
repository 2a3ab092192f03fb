#include <fmt/ranges.h>

#include "base/messages.h"
#include "base/parallel.h"
#include "base/unfinished.h"
#include "data/annotations/voc.h"
#include "data/data.h"
#include "data/images/image.h"
#include "data/synth/pictures.h"
#include "data/synth/synth.h"
#include "data/words/words.h"

namespace detr {
namespace {

constexpr int64_t kValidationEvery = 10;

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

Box box_of_rect(const cv::Rect2d& rect) { return {rect.x, rect.y, rect.width, rect.height}; }

Sample sample_of_picture(const synth::Picture& picture, std::string name, const std::vector<Category>& classes) {
  Sample sample{.name = std::move(name), .width = picture.pixels.cols, .height = picture.pixels.rows};
  for (const auto& [label, box] : picture.objects) {
    const auto category = static_cast<int>(std::ranges::find(classes, label, &Category::name) - classes.begin());
    sample.objects.push_back({box_of_rect(box), box.area(), category});
  }
  return sample;
}

// Kept as a file would be, which takes a twentieth of the memory.
class EncodedImage final : public ImageSource {
 public:
  explicit EncodedImage(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] cv::Mat image(const Sample& /*sample*/) const override { return decode_image(bytes_, Colour::kGrey); }

 private:
  std::string bytes_;
};

void write_picture(const SynthOptions& options, const NewFolder& out, const synth::Stock& stock, int64_t index) {
  Random random{options.seed, static_cast<uint64_t>(index)};
  const synth::Picture picture = (options.pages ? synth::picture_of_page : synth::picture_of_table)(stock, random);

  const std::string stem = stem_of(options.seed, index);
  write_image(out.claim("images/" + stem + ".jpg"), picture.pixels, random.integer(65, 95));
  std::vector<Word> words;
  words.reserve(picture.words.size());
  for (const auto& [text, box] : picture.words) {
    words.push_back({box_of_rect(box), text, std::array<double, 3>{0, 0, static_cast<double>(words.size())}});
  }
  write_words(out.claim("words/" + stem + "_words.json"), words);
  std::vector<Category> classes;
  classes.reserve(picture.objects.size());
  for (const auto& [name, box] : picture.objects) classes.push_back({.name = std::string(name)});
  out.write(annotation_name(options.seed, index),
            voc_text(sample_of_picture(picture, stem + ".jpg", classes), classes));
}

}  // namespace

Dataset synth::render_tables(size_t count, const std::vector<std::string>& kinds, int threads) {
  constexpr uint64_t kSeed = 20'011;  // unlike any that a user's own rendered tables are likely to have
  const Stock stock{find_families(default_fonts()), kinds_named(kinds)};
  Dataset tables{.samples = std::vector<Sample>(count)};
  for (const std::string_view name : kTableClasses)
    tables.categories.push_back({std::ssize(tables.categories), std::string(name)});
  parallel_each(count, threads, [&](size_t i) {
    Random random{kSeed, i};
    const Picture picture = picture_of_table(stock, random);
    tables.samples[i] = sample_of_picture(picture, stem_of(kSeed, static_cast<int64_t>(i)), tables.categories);
    tables.samples[i].source = std::make_shared<EncodedImage>(encode_jpeg(picture.pixels, random.integer(65, 95)));
  });
  return tables;
}

SynthCounts write_synthetic_tables(const SynthOptions& options) {
  if (options.out.empty() || options.count < 1) throw InputError("rendering needs a folder, and a count of 1 or more.");
  const synth::Stock stock{synth::find_families(options.fonts.empty() ? default_fonts() : options.fonts),
                           kinds_named(options.kinds)};
  const NewFolder out(options.out);
  parallel_each(options.count, threads_or_cores(options.threads),
                [&](size_t i) { write_picture(options, out, stock, static_cast<int64_t>(i)); });

  std::string train;
  std::string val;
  for (int64_t i = 0; i < options.count; ++i)
    (is_validation(i) ? val : train) += annotation_name(options.seed, i) + '\n';
  out.write("train_filelist.txt", train);
  out.write("val_filelist.txt", val);
  out.finish();
  return {options.count - (options.count / kValidationEvery), options.count / kValidationEvery};
}

}  // namespace detr
