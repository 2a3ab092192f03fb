#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "detr/detr.h"
#include "detr/tables.h"
#include "tools/commands.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

const std::map<std::string, TableFormat> kFormats = {{"html", TableFormat::kHtml},
                                                     {"csv", TableFormat::kCsv},
                                                     {"markdown", TableFormat::kMarkdown},
                                                     {"json", TableFormat::kJson}};

struct ExtractFlags : ImageOptions {
  std::string model = "builtin", detector, format = "html";
  fs::path out;
  double threshold = 0;
};

struct ImageTables {
  fs::path file, picture;
  std::vector<ExtractedTable> tables;
  size_t words = 0;
};

void report_on(const ImageTables& result, const ExtractFlags& options) {
  constexpr size_t kShown = 8;
  constexpr size_t kLongestWord = 60;
  const std::string file = result.file.string();
  if (result.tables.empty()) log_message(LogLevel::kInfo, fmt::format("{}: found no table.", file));
  if (options.has_words() && result.words == 0)
    log_message(LogLevel::kWarning, fmt::format("{}: its words file has no words. A scanned PDF needs OCR.", file));
  for (const ExtractedTable& found : result.tables) {
    if (found.table.cells().empty())
      log_message(LogLevel::kWarning, fmt::format("{}: found no rows and columns.{}", file,
                                                  options.detector.empty() ? " A whole page needs --detector." : ""));
    if (found.words_seem_wrong) {
      log_message(LogLevel::kWarning,
                  fmt::format("{}: much of the table has no words.\nIf they are in other units than its pixels, give "
                              "--words-scale: for PDF points, the image's DPI / 72.",
                              file));
    }
    if (found.unplaced.empty()) continue;
    std::vector<std::string> texts;
    for (size_t i = 0; i < std::min(found.unplaced.size(), kShown); ++i) {
      const std::string& text = found.unplaced[i].text;
      texts.push_back(text.size() <= kLongestWord ? text : text.substr(0, kLongestWord) + "...");
    }
    log_message(LogLevel::kInfo,
                fmt::format("{}: {} words are outside the table and unplaced: {}{}", file, found.unplaced.size(),
                            fmt::join(texts, " "), found.unplaced.size() > kShown ? " ..." : ""));
  }
}

// One file a table.
std::string write_each(const std::vector<ExtractedTable>& tables, const std::vector<fs::path>& images,
                       const ExtractFlags& options) {
  std::vector<fs::path> inputs = images;
  for (const fs::path& image : images) {
    if (options.has_words()) inputs.push_back(find_words_file(image, options.words));
  }
  OutputNames names(options.out, inputs);
  std::string written;
  for (const ExtractedTable& table : tables) {
    const fs::path file = names.next(table.source, options.format == "markdown" ? ".md" : "." + options.format);
    write_tables(file, {&table, 1}, kFormats.at(options.format));
    written += file.string() + '\n';
  }
  return written;
}

void run(const ExtractFlags& options) {
  const std::vector<fs::path> images = options.list_images();
  const Detector structure(options.model, options.device);
  std::optional<Detector> finder;
  if (!options.detector.empty()) finder.emplace(options.detector, options.device);
  const TableExtractor extractor(structure, finder ? &*finder : nullptr, options.threshold);

  OutputNames pictures(options.draw, images);
  std::vector<ImageTables> results;
  results.reserve(images.size());
  for (const fs::path& image : images) results.push_back({image, pictures.next(image, ".png")});
  const std::vector<std::string> faults = try_each_image(results.size(), [&](size_t i) {
    ImageTables& result = results[i];
    const cv::Mat image = read_image(result.file, Colour::kBgr);
    const std::vector<Word> words = options.words_of(result.file, image.cols, image.rows);
    result.words = words.size();
    result.tables = extractor.extract(image, words, result.file.string());
    if (!result.picture.empty()) write_image(result.picture, draw_cells(image, result.tables));
  });

  std::vector<ExtractedTable> tables;
  for (size_t i = 0; i < results.size(); ++i) {
    if (faults[i].empty()) report_on(results[i], options);
    std::ranges::move(results[i].tables, std::back_inserter(tables));
  }
  if (std::ranges::find(faults, "") != faults.end()) {
    if (!options.has_words())
      log_message(
          LogLevel::kInfo,
          "The cells are empty. For text, add --words with the output of `tesseract IMAGE NAME tsv` or `pdftotext "
          "-bbox`.");
    options.print(
        options.json ? Json::parse(format_tables(tables, TableFormat::kJson)) : Json(),
        options.out.empty() ? format_tables(tables, kFormats.at(options.format)) : write_each(tables, images, options));
  }
  report_faults(faults);
}

}  // namespace

void add_extract(CLI::App& parent) {
  const auto options = std::make_shared<ExtractFlags>();
  CLI::App& command = add_command(parent, "extract", "Turn images of tables into cells with text", *options,
                                  [options] { run(*options); });
  add_model_option(command, "--model", options->model, "The model of rows and columns (default: builtin)");
  add_model_option(command, "--detector", options->detector, "A model that first finds the tables on a page");
  command.add_option("--format", options->format, "What to write (default: html)")
      ->check(CLI::IsMember({"html", "csv", "markdown", "json"}));
  command.add_option("--out", options->out, "Write a file for each table into this folder, and print their names")
      ->type_name("DIR");
  command
      .add_option("--threshold", options->threshold,
                  "The lowest score that is trusted (default: the model's usual one)")
      ->check(between(0.001, 1));
  add_image_options(command, *options);
}

}  // namespace detr::cli
