#include <nlohmann/json.hpp>

#include "detr/tables.h"
#include "tools/commands.h"
#include "tools/dataset_formats.h"
#include "tools/folder_run.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

struct DataAlignFlags : CommonOptions {
  std::vector<fs::path> inputs;
  fs::path tables, words, out;
  std::string format = "voc", language = "auto";
  double words_scale = 0;
};

struct AlignedImage {
  Alignment alignment;
  std::vector<Word> words;
};

// That of an image in a subfolder may be in a like subfolder. Those that can say most of a table come first.
fs::path true_table_of(const fs::path& image, const DataAlignFlags& options) {
  std::vector<fs::path> folders;
  for (const fs::path& input : options.inputs) {
    const fs::path below = image.lexically_relative(input).parent_path();
    if (!below.empty() && *below.begin() != "..") folders.push_back(options.tables / below);
  }
  folders.push_back(options.tables);
  for (const fs::path& folder : folders) {
    for (const char* ending : {".html", ".htm", ".json", ".xlsx", ".csv", ".tsv", ".HTML", ".XLSX", ".CSV"}) {
      fs::path file = folder / image.stem().concat(ending);
      if (is_existing_file(file)) return file;
    }
  }
  return {};
}

AlignedImage align_image(const fs::path& file, const DataAlignFlags& options) {
  const fs::path table = true_table_of(file, options);
  if (table.empty()) {
    return {
        {.fault = fmt::format("there is no {}.html, .csv, .xlsx or .json", (options.tables / file.stem()).string())}};
  }
  const Table truth = read_table(table);
  const cv::Mat image = read_image(file, Colour::kGrey);
  const fs::path given = find_words_file(file, options.words);
  std::error_code absent;
  const bool by_ocr = options.words.empty() && (!is_existing_file(given) || fs::equivalent(given, table, absent));
  std::vector<Word> words = by_ocr ? recognise_words(image, options.language)
                                   : read_words_for(file, image.cols, image.rows, {given, 0, options.words_scale});
  if (!by_ocr && !words_lie_on_ink(image, words)) {
    return {
        {.fault = fmt::format("the words of {} do not lie on its text. They may need --words-scale", given.string())}};
  }
  return {align_table(truth, words), std::move(words)};
}

void run(const DataAlignFlags& options) {
  DatasetWriter writer(options.out, kDatasetFormats.at(options.format), table_classes());
  const std::vector<fs::path> files = list_images(options.inputs);
  FolderRun folder(files);
  std::vector<Sample> kept;
  Json dropped = Json::array();
  std::string text;
  std::vector<fs::path> places(files.size());
  std::ranges::transform(files, places.begin(), [&](const fs::path& file) { return writer.place(file.string()); });
  const auto align = [&](size_t i) {
    const std::string file = files[i].string();
    std::string fault;
    Sample sample;
    const auto label = [&] {
      const auto [alignment, words] = align_image(file, options);
      fault = alignment.fault;
      if (fault.empty())
        sample = DatasetWriter::store(places[i], {.path = file, .objects = alignment.labels}, {}, words);
    };
    if (!folder.attempt(i, label)) return;
    folder.deliver(i, [&, file, fault, sample] {
      if (fault.empty()) {
        kept.push_back(sample);
        return;
      }
      dropped.push_back({{"file", file}, {"reason", fault}});
      text += fmt::format("{} is dropped: {}.\n", file, fault);
    });
  };
  bool tried_all = false;
  const auto close = [&] {
    if (!kept.empty()) writer.finish(kept, tried_all);
    options.print(
        {{"images", files.size()}, {"kept", kept.size()}, {"dropped", dropped}},
        fmt::format("{}Labelled {} of {} images into {}\n", text, kept.size(), files.size(), options.out.string()));
  };
  const auto work = [&] {
    for_each_image(files.size(), align);
    tried_all = true;
  };
  folder.run(work, close);
  if (kept.empty()) throw Error("no table could be verified, so nothing was written.");
}

}  // namespace

void add_data_align(CLI::App& parent) {
  const auto options = std::make_shared<DataAlignFlags>();
  CLI::App& command = add_command(parent, "align", "Label images of tables from their true HTML, CSV or spreadsheets",
                                  *options, [options] { run(*options); });
  command.add_option("images", options->inputs, "Image files, or folders of them")->required()->type_name("IMAGE|DIR");
  command.add_option("--tables", options->tables, "Has STEM.html, .csv, .xlsx or .json for each image")
      ->required()
      ->check(CLI::ExistingDirectory);
  command.add_option("--words", options->words, "Has each image's words (default: those near it, or else OCR)")
      ->check(CLI::ExistingDirectory);
  command.add_option("--words-scale", options->words_scale, "Pixels to a unit of the words files")
      ->check(between(1e-3, 1e4));
  command.add_option("--language", options->language, "For OCR, as in `extract` (default: auto)")->type_name("LANG");
  command.add_option("--out", options->out, "A new folder for the data set")->required()->type_name("DIR");
  add_format_option(command, options->format, "The data set's layout (default: voc)");
}

}  // namespace detr::cli
