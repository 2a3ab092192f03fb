#include <unistd.h>

#include "detr/detr.h"
#include "tools/commands.h"
#include "tools/folder_run.h"
#include "tools/images.h"
#include "tools/reading.h"
#include "tools/table_output.h"

namespace detr::cli {
namespace {

const std::map<std::string, Ocr> kOcrChoices = {{"auto", Ocr::kAuto}, {"always", Ocr::kAlways}, {"never", Ocr::kNever}};

struct ExtractFlags : ImageOptions {
  std::string model, detector, ocr = "auto", locale;
  fs::path password_file;
  PageChoice choice;
  PointingFlags pointing;
  ExtractOptions extraction;
  bool join = false, one_header = false, text = false;
  TableOutputOptions output;
};

std::string ask_password(const fs::path& file) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) return "";
  const char* typed =
      getpass(fmt::format("Password of {}, or Enter to pass over it: ", printable(file.string())).c_str());
  return typed != nullptr ? typed : "";
}

void run(ExtractFlags options) {
  if (!options.password_file.empty()) options.choice.password = read_password(options.password_file);
  options.choice.ask_password = ask_password;
  options.extraction.pointing = options.pointing.parse(options.inputs);
  options.extraction.ocr = kOcrChoices.at(options.ocr);
  std::vector<InputPage> pages = list_pages(options.inputs, options.choice, options.words);
  std::vector<fs::path> files_read = files_of(pages);
  std::ranges::move(options.words.files_for(files_read), std::back_inserter(files_read));
  TableOutput output(options.output, options.json, options.inputs, files_read, pages.size() > 1);
  OutputNames names(options.draw, options.inputs, files_read);
  std::vector<fs::path> sources;
  std::vector<fs::path> drawings;
  for (const InputPage& input : pages) {
    sources.push_back(input.file);
    if (options.draw.empty()) continue;
    drawings.push_back(
        names.next_drawing(input.file, input.page == 0 ? ".png" : fmt::format("-page-{}.png", input.page)));
  }
  FolderRun folder({sources.begin(), sources.end()}, std::ranges::any_of(pages, &InputPage::page) ? "pages" : "images");
  const auto on_page = [&](PageResult result) {
    const size_t index = result.index;
    const bool failed = result.failed;
    const auto report = [&] {  // called at once, since pages come in their order
      for (const auto& [level, text] : result.messages) log_message(level, text);
      output.add(sources[index], std::move(result));
    };
    folder.deliver(index, report, failed);
  };
  const Extraction extraction{options.model, options.detector,   options.extraction, options.words,
                              options.join,  options.one_header, options.text,       options.locale};
  folder.run([&] { extract(std::move(pages), extraction, torch_backend(options.device), on_page, drawings); },
             [&] { output.close(); });
  if (output.failed()) throw AlreadyReported();
}

}  // namespace

void add_extract(CLI::App& parent) {
  const auto options = std::make_shared<ExtractFlags>();
  CLI::App& command = add_command(parent, "extract", "Turn PDFs, scans and images of tables into cells with text",
                                  *options, [options] { run(*options); });
  add_model_option(command, "--model", options->model, "The model of rows and columns (default: builtin)");
  add_model_option(command, "--detector", options->detector,
                   "The model that finds a page's tables (default: builtin-pages, except for a crop of one table)");
  command.add_option("--format", options->output.format, "What to write (default: html)")
      ->check(CLI::IsMember({"html", "csv", "markdown", "json", "xlsx"}));
  command.add_option("--out", options->output.out, "Write files into this folder, and print their names")
      ->type_name("DIR");
  add_pages_option(command, options->choice.pages);
  add_pointing_options(command, options->pointing);
  command.add_flag("--overwrite", options->output.overwrite,
                   "Replace files there that are not this input's own tables");
  command
      .add_option("--password-file", options->password_file,
                  "Its first line opens locked PDFs (default: ask, on a terminal)")
      ->type_name("FILE")
      ->excludes(command.add_option("--password", options->choice.password, "The same as text, which others may see"));
  command.add_option("--ocr", options->ocr, "When Tesseract reads the text (default: auto, where there is no other)")
      ->check(CLI::IsMember({"auto", "always", "never"}));
  command
      .add_option("--language", options->extraction.language,
                  "For OCR, by Tesseract's names, such as deu or eng+fra (default: auto)")
      ->type_name("LANG");
  command.add_flag("--join", options->join, "Make one table of those that run on from page to page");
  command.add_flag("--one-header", options->one_header, "Join a header of several rows into one");
  command.add_flag("--text", options->text, "Keep numbers and dates as text");
  command
      .add_option("--locale", options->locale,
                  "Such as en-US: how to read 1,234 and 03/04/25 where a table does not say")
      ->type_name("NAME")
      ->excludes("--text");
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
  command.add_option("--without", options->extraction.without, "Corrections to leave out, by name")
      ->type_name("NAME,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_image_options(command, *options);
  command.get_option("images")
      ->description("PDF, TIFF and image files, or folders of them")
      ->type_name("IMAGE|PDF|DIR");
}

}  // namespace detr::cli
