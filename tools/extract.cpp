#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/messages.h"
#include "base/text.h"
#include "detr/detr.h"
#include "detr/tables.h"
#include "tools/commands.h"
#include "tools/images.h"

namespace detr::cli {
namespace {

constexpr int kJsonVersion = 1;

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

using Listed = std::vector<std::pair<const fs::path*, const ExtractedTable*>>;

cv::Mat draw_cells(const cv::Mat& image, const std::vector<ExtractedTable>& tables) {
  const std::vector<Category> kinds = {
      {0, "cell"}, {1, "column header"}, {2, "projected row header"}, {3, "spanning cell"}, {4, "unplaced word"}};
  std::vector<Detection> marks;
  for (const ExtractedTable& found : tables) {
    for (const Cell& cell : found.table.cells()) {
      int kind = cell.rows.size() * cell.columns.size() > 1 ? 3 : 0;
      if (cell.column_header && kind == 0) kind = 1;
      marks.push_back({cell.box, cell.score, cell.projected_row_header ? 2 : kind, 0});
    }
    for (const Word& word : found.unplaced) marks.push_back({word.box, 1, 4, 0});
  }
  return draw_detections(image, marks, kinds);
}

Json json_of(const Box& box) { return {box.x, box.y, box.w, box.h}; }

Json json_of(const Listed& tables) {
  Json list = Json::array();
  for (const auto& [file, found] : tables) {
    Json unplaced = Json::array();
    for (const Word& word : found->unplaced) unplaced.push_back({{"text", word.text}, {"bbox", json_of(word.box)}});
    list.push_back({{"file", file->string()},
                    {"bbox", json_of(found->box)},
                    {"turned", found->turned},
                    {"cells", Json::parse(to_json_text(found->table))},
                    {"unplaced_words", unplaced}});
  }
  return {{"format_version", kJsonVersion}, {"tables", list}};
}

std::string text_of(const Listed& tables, const std::string& format) {
  if (format == "json") return json_text(json_of(tables)) + '\n';
  std::vector<std::string> parts;
  for (const auto& [file, found] : tables) {
    if (format != "html") {
      parts.push_back(format == "csv" ? to_csv(found->table) : to_markdown(found->table));
    } else {
      parts.push_back((tables.size() > 1 ? "<h2>" + html_escaped(file->string()) + "</h2>\n" : "") +
                      to_html(found->table));
    }
  }
  if (format != "html") return fmt::to_string(fmt::join(parts, "\n"));
  return fmt::format(
      "<!DOCTYPE html>\n<html>\n<head>\n<meta charset=\"utf-8\">\n<title>Tables</title>\n<style>table {{ "
      "border-collapse: collapse }} "
      "th, td {{ border: 1px solid #999; padding: 2px 6px }}</style>\n</head>\n<body>\n{}</body>\n</html>\n",
      fmt::join(parts, ""));
}

void report_on(const ImageTables& result, const ExtractFlags& options) {
  constexpr size_t kShown = 8;
  const std::string file = result.file.string();
  if (result.tables.empty()) note("{}: found no table.", file);
  if (options.has_words() && result.words == 0) warn("{}: its words file has no words. A scanned PDF needs OCR.", file);
  for (const ExtractedTable& found : result.tables) {
    if (found.table.cells().empty())
      warn("{}: found no rows and columns.{}", file, options.detector.empty() ? " A whole page needs --detector." : "");
    if (found.words_seem_wrong) {
      warn(
          "{}: much of the table has no words.\nIf they are in other units than its pixels, give --words-scale: for "
          "PDF points, the image's DPI / 72.",
          file);
    }
    if (found.unplaced.empty()) continue;
    std::vector<std::string> texts;
    for (size_t i = 0; i < std::min(found.unplaced.size(), kShown); ++i)
      texts.push_back(excerpt(found.unplaced[i].text));
    note("{}: {} words are outside the table and unplaced: {}{}", file, found.unplaced.size(), fmt::join(texts, " "),
         found.unplaced.size() > kShown ? " ..." : "");
  }
}

// One file a table.
std::string write_tables(const Listed& tables, const std::vector<fs::path>& images, const ExtractFlags& options) {
  std::vector<fs::path> inputs = images;
  for (const fs::path& image : images) {
    if (options.has_words()) inputs.push_back(options.words_file_of(image));
  }
  OutputNames names(options.out, inputs);
  std::string written;
  for (const auto& table : tables) {
    const fs::path file = names.next(*table.first, options.format == "markdown" ? ".md" : "." + options.format);
    write_file(file, text_of({table}, options.format));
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

  Listed tables;
  for (size_t i = 0; i < results.size(); ++i) {
    if (faults[i].empty()) report_on(results[i], options);
    for (const ExtractedTable& found : results[i].tables) tables.emplace_back(&results[i].file, &found);
  }
  if (std::ranges::find(faults, "") != faults.end()) {
    if (!options.has_words())
      note(
          "The cells are empty. For text, add --words with the output of `tesseract IMAGE NAME tsv` or `pdftotext "
          "-bbox`.");
    options.print(options.json ? json_of(tables) : Json(),
                  options.out.empty() ? text_of(tables, options.format) : write_tables(tables, images, options));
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
