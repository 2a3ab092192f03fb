#include <fmt/ranges.h>

#include <map>
#include <utility>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/extract_inputs.h"
#include "tools/folder_run.h"
#include "tools/images.h"
#include "tools/table_output.h"

namespace detr::cli {
namespace {

const std::map<std::string, Ocr> kOcrChoices = {{"auto", Ocr::kAuto}, {"always", Ocr::kAlways}, {"never", Ocr::kNever}};

struct ExtractFlags : ImageOptions {
  std::string model = "builtin", detector, pages, password, ocr = "auto";
  ExtractOptions extraction;
  TableOutputOptions output;
};

struct PageTables {
  std::vector<ExtractedTable> tables;
  size_t words = 0;
};

void report_unplaced(const std::string& name, const std::vector<Word>& unplaced) {
  constexpr size_t kShown = 8;
  constexpr size_t kLongestWord = 60;
  if (unplaced.empty()) return;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(unplaced.size(), kShown); ++i) {
    const std::string& text = unplaced[i].text;
    texts.push_back(text.size() <= kLongestWord ? text : text.substr(0, kLongestWord) + "...");
  }
  log_message(LogLevel::kInfo,
              fmt::format("{}: {} words are outside the table and unplaced: {}{}", name, unplaced.size(),
                          fmt::join(texts, " "), unplaced.size() > kShown ? " ..." : ""));
}

void report_on_image(const fs::path& image, const PageTables& result, const ExtractFlags& options) {
  const std::string file = image.string();
  if (result.tables.empty()) log_message(LogLevel::kInfo, fmt::format("{}: found no table.", file));
  if (options.has_words() && result.words == 0)
    log_message(LogLevel::kWarning, fmt::format("{}: its words file has no words. A scanned PDF needs OCR.", file));
  if (std::ranges::any_of(result.tables, &ExtractedTable::words_seem_wrong)) warn_of_wrong_words(image, options);
  for (const ExtractedTable& found : result.tables) {
    if (found.table.cells().empty())
      log_message(LogLevel::kWarning,
                  fmt::format("{}: found no rows and columns.{}", file,
                              options.detector.empty() ? " A whole page needs --detector builtin-pages." : ""));
    report_unplaced(file, found.unplaced);
  }
}

// Counts each document's tables, and says so at its end.
class DocumentReport {
 public:
  void add(const InputPage& input, const std::vector<ExtractedTable>& tables, bool last) {
    if (std::exchange(file_, input.file) != input.file) pages_ = tables_ = 0;
    ++pages_;
    tables_ += tables.size();
    const auto has_text = [](const Cell& cell) { return !cell.text.empty(); };
    for (const ExtractedTable& found : tables) {
      if (std::ranges::any_of(found.table.cells(), has_text)) continue;
      log_message(LogLevel::kWarning, fmt::format("{}: a table has no text. A scan needs --ocr auto.", input.name()));
    }
    if (!last) return;
    log_message(LogLevel::kInfo, fmt::format("{}: {} table{} on {} page{}.", input.file.string(), tables_,
                                             tables_ == 1 ? "" : "s", pages_, pages_ == 1 ? "" : "s"));
    pages_ = tables_ = 0;
  }

 private:
  fs::path file_;
  size_t pages_ = 0, tables_ = 0;
};

// Images that come with words need no OCR. Where Tesseract is missing, other images get their empty grids.
Ocr ocr_for_images(const ExtractFlags& options, bool is_asked_for) {
  const Ocr ocr = kOcrChoices.at(options.ocr);
  if (ocr != Ocr::kAuto) return ocr;
  if (options.has_words()) return Ocr::kNever;
  try {
    require_ocr(options.extraction.language);
    return ocr;
  } catch (const Error& error) {
    if (is_asked_for) throw;
    log_message(LogLevel::kWarning, error.what());
    return Ocr::kNever;
  }
}

class Extraction {
 public:
  Extraction(const ExtractFlags& options, bool ocr_is_asked_for) : options_(options) {
    const std::vector<fs::path> files = options.has_words() ? options.list_images() : list_files(options.inputs);
    if (options.has_words()) {
      for (const fs::path& file : files) inputs_.push_back({file});
    } else {
      inputs_ = list_pages(files, options.pages.empty() ? std::vector<Range>() : parse_pages(options.pages),
                           options.password);
    }
    output_ =
        std::make_unique<TableOutput>(options.output, options.json, options.list_inputs(files), inputs_.size() > 1);
    OutputNames names(options.draw, files);
    for (const InputPage& input : inputs_) {
      pictures_.push_back(names.next(input.file, input.page == 0 ? ".png" : fmt::format("-page-{}.png", input.page)));
    }
    load_models(ocr_is_asked_for);
  }

  void run() {
    std::vector<std::string> names(inputs_.size());
    std::ranges::transform(inputs_, names.begin(), &InputPage::name);
    FolderRun folder(std::move(names), for_documents_ ? "pages" : "images");
    const auto extract = [&](size_t i) {
      PageTables result;
      if (!folder.attempt(i, [&] { result = read(i); })) return;
      folder.deliver(i, [this, i, result = std::move(result)]() mutable { pass_on(i, std::move(result)); });
    };
    folder.run([&] { for_each_image(inputs_.size(), extract); }, [&] { close(); });
  }

 private:
  void load_models(bool ocr_is_asked_for) {
    const Detector structure(options_.model, options_.device);
    const auto extractor = [&](const std::string& detector, Ocr ocr) {
      ExtractOptions extraction = options_.extraction;
      extraction.ocr = ocr;
      if (detector.empty() || detector == "none")
        return std::make_unique<TableExtractor>(structure, nullptr, extraction);
      const Detector finder(detector, options_.device);
      return std::make_unique<TableExtractor>(structure, &finder, extraction);
    };
    if (std::ranges::any_of(inputs_, [](const InputPage& input) { return input.page > 0; })) {
      for_documents_ =
          extractor(options_.detector.empty() ? "builtin-pages" : options_.detector, kOcrChoices.at(options_.ocr));
    }
    if (std::ranges::any_of(inputs_, [](const InputPage& input) { return input.page == 0 && !input.fault; })) {
      const Ocr ocr = ocr_for_images(options_, ocr_is_asked_for);
      gives_empty_cells_ = ocr == Ocr::kNever && !options_.has_words();
      for_images_ = extractor(options_.detector, ocr);
    }
  }

  [[nodiscard]] PageTables read(size_t i) const {
    const InputPage& input = inputs_[i];
    if (input.fault) std::rethrow_exception(input.fault);
    PageTables result;
    if (input.document) {
      result.tables = for_documents_->extract_page(*input.document, input.page);
      if (!pictures_[i].empty() && !result.tables.empty())
        write_drawing(pictures_[i], input.document->draw(input.page, result.tables));
      return result;
    }
    const cv::Mat image = read_image(input.file, Colour::kBgr);
    const std::vector<Word> words = options_.words_of(input.file, image.cols, image.rows);
    result = {for_images_->extract(image, words, input.file.string()), words.size()};
    if (!pictures_[i].empty()) write_drawing(pictures_[i], draw_cells(image, result.tables));
    return result;
  }

  void pass_on(size_t i, PageTables result) {
    InputPage& input = inputs_[i];
    if (input.document) {
      report_.add(input, result.tables,
                  i + 1 == inputs_.size() || inputs_[i + 1].page <= input.page || inputs_[i + 1].file != input.file);
      input.document.reset();  // its last page closes the file
    } else {
      report_on_image(input.file, result, options_);
    }
    output_->add(std::move(result.tables));
  }

  void close() {
    output_->close();
    if (gives_empty_cells_)
      log_message(LogLevel::kInfo, "The cells are empty. For text, use --ocr auto, or give --words.");
  }

  const ExtractFlags& options_;
  std::vector<InputPage> inputs_;
  std::vector<fs::path> pictures_;
  std::unique_ptr<TableExtractor> for_documents_, for_images_;
  std::unique_ptr<TableOutput> output_;
  DocumentReport report_;
  bool gives_empty_cells_ = false;
};

}  // namespace

void add_extract(CLI::App& parent) {
  const auto options = std::make_shared<ExtractFlags>();
  CLI::App& command = add_command(parent, "extract", "Turn PDFs, scans and images of tables into cells with text",
                                  *options, [options, &parent] {
                                    const CLI::App& own = *parent.get_subcommand("extract");
                                    Extraction(*options, own.count("--ocr") + own.count("--language") > 0).run();
                                  });
  add_model_option(command, "--model", options->model, "The model of rows and columns (default: builtin)");
  add_model_option(command, "--detector", options->detector,
                   "The model that finds a page's tables (default: builtin-pages for a document, none for an image)");
  command.add_option("--format", options->output.format, "What to write (default: html)")
      ->check(CLI::IsMember({"html", "csv", "markdown", "json", "xlsx"}));
  command.add_option("--out", options->output.out, "Write files into this folder, and print their names")
      ->type_name("DIR");
  command.add_option("--pages", options->pages, "Of each document, such as 1,4-7 or 10- (default: all)")
      ->each([](const std::string& text) { parse_pages(text); });
  command.add_option("--password", options->password, "Opens locked PDFs");
  command.add_option("--ocr", options->ocr, "When Tesseract reads the text (default: auto, where there is no other)")
      ->check(CLI::IsMember({"auto", "always", "never"}));
  command
      .add_option("--language", options->extraction.language,
                  "For OCR, by Tesseract's names, such as deu or eng+fra (default: eng)")
      ->type_name("LANG");
  command.add_flag("--join", options->output.join, "Make one table of those that run on from page to page");
  command.add_flag("--drop-leaders", options->extraction.drop_leaders,
                   "Leave out the dots that lead from a label to its figures");
  command.add_flag("--keep-blank-rows", options->extraction.keep_blank_rows, "Keep rows that have no text");
  command.add_flag("--span-text-once", options->output.span_text_once,
                   "In CSV and Markdown, do not repeat a spanning cell's text");
  command
      .add_option("--threshold", options->extraction.threshold,
                  "The lowest score that is trusted (default: the model's usual one)")
      ->check(between(0.001, 1));
  command
      .add_option("--detector-threshold", options->extraction.finder_threshold,
                  "The same for the detector; lower finds more tables")
      ->check(between(0.001, 1));
  add_image_options(command, *options);
  command.get_option("images")
      ->description("PDF, TIFF and image files, or folders of them")
      ->type_name("IMAGE|PDF|DIR");
}

}  // namespace detr::cli
