#include "tools/save_labels.h"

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

std::vector<Prelabels> prelabels_of(const InputPage& input, const Prelabeller& labeller, const ImageOptions& options,
                                    White white) {
  if (input.fault) std::rethrow_exception(input.fault);
  if (input.document) return labeller.label_page(*input.document, input.page);
  const cv::Mat image = read_image(input.file, Colour::kBgr, white);
  return {labeller.label(image, options.words.read_and_check(input.file, image), input.file.string())};
}

std::string review_list(const std::vector<SavedImage>& images) {
  std::string list = "image,score,source\n";
  for (const auto& [sample, source, score] : images) {
    list += to_csv(
        Table({{{0, 1}, {0, 1}, sample.name}, {{0, 1}, {1, 2}, fmt::format("{:.3f}", score)}, {{0, 1}, {2, 3}, source}},
              source));
  }
  return list;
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
  DatasetWriter writer(out, format, detector.classes());  // first, or what an unfinished run left could be listed
  std::vector<InputPage> inputs = list_pages(options.inputs, {}, options.words);
  options.words.files_for(files_of(inputs));
  const Prelabeller labeller(detector, threshold);
  std::vector<fs::path> files(inputs.size());
  std::ranges::transform(inputs, files.begin(), &InputPage::file);
  const White white = find_white(files);
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &InputPage::name);
  FolderRun folder(std::move(names), "images and pages");
  std::vector<SavedImage> saved;
  bool tried_all = false;
  bool stored_all = true;
  const auto keep = [&](InputPage& input, const std::vector<Prelabels>& found) {
    for (size_t i = 0; i < found.size(); ++i) {
      const std::string name = input.page == 0
                                   ? input.file.filename().string()
                                   : fmt::format("{}-page-{}-{}", input.file.stem().string(), input.page, i + 1);
      const Sample sample{.name = name, .path = input.file.string(), .objects = found[i].objects};
      try {
        saved.push_back({DatasetWriter::store(writer.place(name), sample, found[i].image, found[i].words), input.name(),
                         found[i].score});
      } catch (const Error& error) {
        log_message(LogLevel::kError, fmt::format("{} is left out: {}", input.name(), error.what()));
        stored_all = false;
      }
    }
    input.document.reset();  // its last page closes the file
  };
  const auto label = [&](size_t i) {
    std::vector<Prelabels> found;
    if (!folder.attempt(i, [&] { found = prelabels_of(inputs[i], labeller, options, white); })) return;
    folder.deliver(i, [&, i, found = std::move(found)] { keep(inputs[i], found); });
  };
  const auto close = [&] {
    if (saved.empty() && !stored_all) return;
    if (saved.empty()) throw Error("found no table to label.\nFor images of whole pages, crop the tables first.");
    std::ranges::stable_sort(saved, {}, &SavedImage::score);
    std::vector<Sample> samples(saved.size());
    std::ranges::transform(saved, samples.begin(), &SavedImage::sample);
    writer.add_file("review.csv", review_list(saved));
    writer.finish(std::move(samples), tried_all);
    print_saved(saved, out, options);
  };
  const auto work = [&] {
    for_each_image(inputs.size(), label);
    tried_all = true;
  };
  folder.run(work, close);
  if (!stored_all) throw AlreadyReported();
}

}  // namespace detr::cli
