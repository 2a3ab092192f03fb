#include "tools/save_labels.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "detr/tables.h"
#include "tools/folder_run.h"

namespace detr::cli {
namespace {

struct SavedImage {
  Sample sample;
  std::string source;
  double score;
};

std::vector<Prelabels> prelabels_of(const InputPage& input, const Prelabeller& labeller, const ImageOptions& options) {
  if (input.fault) std::rethrow_exception(input.fault);
  if (input.document) return labeller.label_page(*input.document, input.page);
  const cv::Mat image = read_image(input.file);
  return {labeller.label(image, options.words.read_and_check(input.file, image), input.file.string())};
}

void write_review_list(const fs::path& file, const std::vector<SavedImage>& images) {
  std::ofstream list(file, std::ios::binary);
  list << "image,score,source\n";
  for (const auto& [sample, source, score] : images) {
    list << to_csv(
        Table({{{0, 1}, {0, 1}, sample.name}, {{0, 1}, {1, 2}, fmt::format("{:.3f}", score)}, {{0, 1}, {2, 3}, source}},
              source));
  }
  if (!list.flush()) throw Error(file.string() + ": cannot write the file.\nCheck the free space.");
}

void print_saved(const std::vector<SavedImage>& images, const fs::path& out, const CommonOptions& options) {
  Json list = Json::array();
  std::string text = fmt::format("Labelled {} images into {}. Look at the first ones first.\n  score objects  image\n",
                                 images.size(), out.string());
  for (const auto& [sample, source, score] : images) {
    list.push_back({{"file", sample.path}, {"source", source}, {"score", score}, {"objects", sample.objects.size()}});
    text += fmt::format("{:7.3f}{:8}  {}\n", score, sample.objects.size(), sample.name);
  }
  options.print({{"images", list}}, text);
}

}  // namespace

void save_labels(const Detector& detector, const ImageOptions& options, double threshold, const fs::path& out,
                 DatasetFormat format) {
  std::vector<InputPage> inputs = list_pages(options.inputs, {}, options.words);
  options.words.files_for(files_of(inputs));
  const Prelabeller labeller(detector, threshold);
  DatasetWriter writer(out, format, detector.classes());
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &InputPage::name);
  FolderRun folder(std::move(names), "images and pages");
  std::vector<SavedImage> saved;
  const auto keep = [&](InputPage& input, const std::vector<Prelabels>& found) {
    for (size_t i = 0; i < found.size(); ++i) {
      const std::string name = input.page == 0
                                   ? input.file.filename().string()
                                   : fmt::format("{}-page-{}-{}", input.file.stem().string(), input.page, i + 1);
      const Sample sample{.name = name, .path = input.file.string(), .objects = found[i].objects};
      saved.push_back({DatasetWriter::store(writer.place(name), sample, found[i].image, found[i].words), input.name(),
                       found[i].score});
    }
    input.document.reset();  // its last page closes the file
  };
  const auto label = [&](size_t i) {
    std::vector<Prelabels> found;
    if (!folder.attempt(i, [&] { found = prelabels_of(inputs[i], labeller, options); })) return;
    folder.deliver(i, [&, i, found = std::move(found)] { keep(inputs[i], found); });
  };
  const auto close = [&] {
    if (saved.empty()) throw Error("found no table to label.\nFor images of whole pages, crop the tables first.");
    std::ranges::stable_sort(saved, {}, &SavedImage::score);
    std::vector<Sample> samples(saved.size());
    std::ranges::transform(saved, samples.begin(), &SavedImage::sample);
    writer.finish(std::move(samples));
    write_review_list(out / "review.csv", saved);
    print_saved(saved, out, options);
  };
  folder.run([&] { for_each_image(inputs.size(), label); }, close);
}

}  // namespace detr::cli
