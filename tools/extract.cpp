#include <fmt/ranges.h>

#include <map>

#include "detr/detr.h"
#include "detr/tables.h"
#include "tools/commands.h"
#include "tools/folder_run.h"
#include "tools/images.h"
#include "tools/output_names.h"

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
  fs::path file;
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
  if (std::ranges::any_of(result.tables, &ExtractedTable::words_seem_wrong)) warn_of_wrong_words(result.file, options);
  for (const ExtractedTable& found : result.tables) {
    if (found.table.cells().empty())
      log_message(LogLevel::kWarning, fmt::format("{}: found no rows and columns.{}", file,
                                                  options.detector.empty() ? " A whole page needs --detector." : ""));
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

// Standard output gets the tables, or the names of their files; or with --json, the tables in any case.
class TableOutput {
 public:
  TableOutput(const ExtractFlags& options, const std::vector<fs::path>& inputs, bool titled)
      : options_(options),
        format_(kFormats.at(options.format)),
        printed_(options.json ? TableFormat::kJson : format_),
        document_(printed_, titled),
        names_(options.out, inputs) {}

  void add(const std::vector<ExtractedTable>& tables) {
    if (!options_.out.empty()) std::ranges::for_each(tables, [&](const ExtractedTable& table) { write(table); });
    print(document_.add(tables));
  }

  void close() { print(document_.finish()); }

 private:
  void write(const ExtractedTable& table) {
    const fs::path file = names_.next(table.source, options_.format == "markdown" ? ".md" : "." + options_.format);
    write_tables(file, {&table, 1}, format_);
    if (!options_.json) print_result(file.string() + '\n');
  }

  void print(const std::string& text) const {
    if (options_.json || options_.out.empty()) (printed_ == TableFormat::kJson ? print_json_text : print_result)(text);
  }

  const ExtractFlags& options_;
  TableFormat format_, printed_;
  TableDocument document_;
  OutputNames names_;
};

void run(const ExtractFlags& options) {
  const std::vector<fs::path> images = options.list_images();
  TableOutput output(options, options.list_inputs(images), images.size() > 1);
  const std::vector<fs::path> pictures = name_drawings(options.draw, images);
  const Detector structure(options.model, options.device);
  std::optional<Detector> finder;
  if (!options.detector.empty()) finder.emplace(options.detector, options.device);
  const TableExtractor extractor(structure, finder ? &*finder : nullptr, options.threshold);

  FolderRun folder(images);
  const auto extract = [&](size_t i) {
    ImageTables result{images[i]};
    const bool good = folder.attempt(i, [&] {
      const cv::Mat image = read_image(result.file, Colour::kBgr);
      const std::vector<Word> words = options.words_of(result.file, image.cols, image.rows);
      result.words = words.size();
      result.tables = extractor.extract(image, words, result.file.string());
      if (!pictures[i].empty()) write_drawing(pictures[i], draw_cells(image, result.tables));
    });
    if (!good) return;
    folder.deliver(i, [&, result = std::move(result)] {
      report_on(result, options);
      output.add(result.tables);
    });
  };
  const auto close = [&] {
    output.close();
    if (options.has_words()) return;
    log_message(LogLevel::kInfo,
                "The cells are empty. For text, add --words with the output of `tesseract IMAGE NAME tsv` or "
                "`pdftotext -bbox`.");
  };
  folder.run([&] { for_each_image(images.size(), extract); }, close);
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
