// Public API: the tables of many files, as `detr extract` reads them. Link detr::tables.
#pragma once

#include "predict/given_words.h"
#include "tables/tables.h"

namespace detr {

// An image, or one page of a document.
struct InputPage {
  std::filesystem::path file;                // empty for an image that is in memory
  std::shared_ptr<const Document> document;  // null for an image
  int page = 0;
  std::exception_ptr fault;  // why the file cannot be read, to be reported in its turn
  cv::Mat image;             // if it is in memory

  [[nodiscard]] std::string name() const;
};

// The seconds for which a worker may make no headway with one page. Each line that OCR reads is headway.
inline constexpr double kUsualTimeout = 300;

struct PageChoice {
  std::string pages;  // of each document, such as 1,4-7 or 10-; empty for all
  std::string password;
  // For a PDF that the password does not open. An empty answer gives up.
  std::function<std::string(const std::filesystem::path& file)> ask_password;
  double timeout = kUsualTimeout;  // for opening a PDF
  int workers = 0;                 // that open them; 0 is one a core
};

// Throws unless it is such a text as PageChoice::pages.
std::vector<Range> parse_pages(const std::string& text);

// From "X,Y,W,H" for each area and "X,X,..." for the columns; or else from a template, which may be Tabula's.
Pointing parse_pointing(const std::vector<std::string>& areas, const std::string& columns = "",
                        const std::filesystem::path& template_file = {});

// A template's file.
std::string template_text(std::span<const TableArea> areas);

// Of the files, and of the images and PDFs in the folders and their subfolders. With `words`, all must be images.
std::vector<InputPage> list_pages(const std::vector<std::filesystem::path>& inputs, const PageChoice& choice = {},
                                  const GivenWords& words = {});

// Its two steps. The first gives one entry for each file, and opens none. The second puts each document's pages in its
// place, and leaves other entries as they are. PDFs are opened in workers.
std::vector<InputPage> list_inputs(const std::vector<std::filesystem::path>& inputs, const GivenWords& words = {});
std::vector<InputPage> pages_of(std::vector<InputPage> inputs, const PageChoice& choice = {},
                                const GivenWords& words = {});

// Each file that extract would read, once.
std::vector<std::filesystem::path> files_of(std::span<const InputPage> pages);

// A name that the backend loads, or a model that is loaded already.
using ModelChoice = std::variant<std::string, Predictor>;

struct Extraction {
  ModelChoice model;   // by default "builtin"
  ModelChoice finder;  // or "none"; by default "builtin-pages", which leaves a crop of one table alone
  ExtractOptions options{.ocr = Ocr::kAuto};
  GivenWords words;
  bool join = false;        // as TableJoiner does
  bool one_header = false;  // as with_one_header does
  bool text = false;        // no cell gets a value
  std::string locale;       // as read_values takes it
  double timeout = kUsualTimeout;
};

// Stands for this build, its readers of PDFs and scans, and the files of the models. Empty if that cannot be told, as
// for a model from the hub.
std::string fingerprint_of_program_and_models(const Extraction& extraction);

// Stands for a file's content. Empty if it is a pipe, or cannot be read.
std::string fingerprint_of_file(const std::filesystem::path& file);

// With the defaults that `extraction` leaves open.
TableExtractor extractor_for(const Extraction& extraction, const Backend& backend);

struct PageResult {
  size_t index = 0;                    // into the pages
  std::vector<ExtractedTable> tables;  // those that are complete; with `join`, one may have begun on an earlier page
  std::vector<Message> messages;       // for the user. If the page or its drawing failed, an error says why
  bool failed = false, ends_file = false;
};

// Gives each page's result to `on_page`, in order and one at a time. A page that fails costs no other its tables.
// `drawings`, if there are any, say where to draw each page that has cells. If the backend and the models allow it,
// pages are read in forked processes, and a crash or a hang is such a failure: docs/extraction.md.
void extract(std::vector<InputPage> pages, const Extraction& extraction, const Backend& backend,
             const std::function<void(PageResult)>& on_page, std::span<const std::filesystem::path> drawings = {});

}  // namespace detr
