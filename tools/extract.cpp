#include <fmt/ranges.h>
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

// All that can change a table, except the input. A new flag counts unless it is named here. Empty if nothing may be
// skipped.
std::string recipe_of_call(const CLI::App& command, const ExtractFlags& options, const Extraction& extraction) {
  const std::set<std::string> idle = {"images",     "--out",           "--overwrite", "--password",
                                      "--template", "--password-file", "--threads",   "--timeout"};
  const auto* words = std::get_if<fs::path>(&options.words.source);
  // Which page of one words file an image gets can depend on the other images.
  if (!options.draw.empty() || (words != nullptr && is_existing_file(*words))) return "";
  std::string recipe = fingerprint_of_program_and_models(extraction);
  if (recipe.empty()) return "";
  for (const CLI::Option* flag : command.get_options()) {
    if (!idle.contains(flag->get_name())) recipe += fmt::format("\n{}", flag->results());
  }
  for (const auto& [box, columns, pages] : extraction.options.pointing.areas) {
    recipe += fmt::format("\n{} {} {} {} {}", box.x, box.y, box.w, box.h, columns);
    for (const Range range : pages) recipe += fmt::format(" {}-{}", range.first, range.end);
  }
  return recipe;
}

// The pages that are still to be read.
std::vector<InputPage> pages_left(std::vector<InputPage> inputs, const ExtractFlags& options, const std::string& recipe,
                                  TableOutput& output) {
  const auto recipe_of = [&](const fs::path& file) {
    std::vector<fs::path> read = options.words.files_for({file});
    read.push_back(file);
    std::string all = recipe;
    for (const fs::path& part : read) {
      const std::string content = fingerprint_of_file(part);
      if (content.empty()) return content;
      all += '\n' + content;
    }
    return all;
  };
  if (!recipe.empty()) output.skip_finished(inputs, recipe_of);
  return pages_of(std::move(inputs), options.choice, options.words);
}

void run(const CLI::App& command, ExtractFlags options) {
  if (!options.password_file.empty()) options.choice.password = read_password(options.password_file);
  options.choice.ask_password = ask_password;
  options.extraction.pointing = options.pointing.parse(options.inputs);
  options.extraction.ocr = kOcrChoices.at(options.ocr);
  options.choice.workers = options.threads;
  const Extraction extraction{options.model, options.detector, options.extraction,
                              options.words, options.join,     options.one_header,
                              options.text,  options.locale,   options.choice.timeout};
  std::vector<InputPage> inputs = list_inputs(options.inputs, options.words);
  std::vector<fs::path> files_read = files_of(inputs);
  std::ranges::move(options.words.files_for(files_read), std::back_inserter(files_read));
  TableOutput output(options.output, options.json, options.inputs, files_read);
  OutputNames names(options.draw, options.inputs, std::exchange(files_read, {}));
  std::vector<InputPage> pages = pages_left(
      std::move(inputs), options, output.can_skip() ? recipe_of_call(command, options, extraction) : "", output);
  if (pages.size() > 1) output.name_each_source();
  std::vector<std::string> sources;
  std::vector<fs::path> drawings;
  for (const InputPage& input : pages) {
    sources.push_back(input.file);
    if (options.draw.empty()) continue;
    drawings.push_back(
        names.next_drawing(input.file, input.page == 0 ? ".png" : fmt::format("-page-{}.png", input.page)));
  }
  FolderRun folder(sources, std::ranges::any_of(pages, &InputPage::page) ? "pages" : "images");
  const auto on_page = [&](PageResult result) {
    const size_t index = result.index;
    const bool failed = result.failed;
    const auto report = [&] {  // called at once, since pages come in their order
      for (const auto& [level, text] : result.messages) log_message(level, text);
      output.add(sources[index], std::move(result));
    };
    folder.deliver(index, report, failed);
  };
  folder.run([&] { extract(std::move(pages), extraction, torch_backend(options.device), on_page, drawings); },
             [&] { output.close(); });
  if (output.failed()) throw AlreadyReported();
}

}  // namespace

void add_extract(CLI::App& parent) {
  const auto options = std::make_shared<ExtractFlags>();
  CLI::App& command = add_command(parent, "extract", "Turn PDFs, scans and images of tables into cells with text",
                                  *options, [&parent, options] { run(*parent.get_subcommand("extract"), *options); });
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
  command
      .add_option("--timeout", options->choice.timeout,
                  fmt::format("Give up on a page that makes no headway for so long (default: {})", kUsualTimeout))
      ->type_name("SECONDS")
      ->check(between(0.1, 1e9));
  add_image_options(command, *options);
  command.get_option("images")
      ->description("PDF, TIFF and image files, or folders of them")
      ->type_name("IMAGE|PDF|DIR");
}

}  // namespace detr::cli
