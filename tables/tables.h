// Public API: tables as cells with text. Link detr::tables, which needs no libtorch.
//
// docs/extraction.md gives the rules. Functions and const methods are safe to call from several threads. Bad input
// throws detr::Error.
#pragma once

#include <algorithm>
#include <filesystem>
#include <span>

#include "predict/predictor.h"
#include "tables/cell_value.h"

namespace detr {

class Page;
class PagedFile;
class TableReader;
class Workbook;

// Rows or columns, from `first` up to but not including `end`.
struct Range {
  int first = 0, end = 0;

  [[nodiscard]] int size() const { return end - first; }
  [[nodiscard]] bool meets(Range other) const { return std::max(first, other.first) < std::min(end, other.end); }
  bool operator==(const Range&) const = default;
};

struct Cell {
  Range rows, columns;
  std::string text;
  Box box{};
  double score = 1;
  bool column_header = false, projected_row_header = false;
  std::optional<double> confidence;  // of its least sure word, from 0 to 1, if OCR read it
  int page = 0;                      // only in a joined table, and only after its first page
  std::optional<CellValue> value;    // if it is a number or a date: see read_values
};

// Every slot is in exactly one cell. Cells are in the order of their top left slots.
class Table {
 public:
  Table() = default;

  // Slots that no cell covers get empty ones. Throws, naming `source`, if a span is negative or empty, cells overlap or
  // the grid is far larger than its cells warrant.
  Table(std::vector<Cell> cells, const std::string& source);

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int index_at(int row, int column) const {
    if (row < 0 || row >= rows_ || column < 0 || column >= columns_) refuse_slot(row, column);
    return slots_[(row * columns_) + column];
  }
  [[nodiscard]] const Cell& at(int row, int column) const { return cells_[index_at(row, column)]; }
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  [[nodiscard]] bool has_spans() const { return cells_.size() < slots_.size(); }
  [[nodiscard]] bool has_boxes() const;
  [[nodiscard]] Box box() const;

  // The leading rows that hold only column headers, and that no cell reaches out of.
  [[nodiscard]] int header_rows() const;

  // `cell` is an index into cells().
  void set_text(int cell, std::string text);  // which leaves it no value
  void set_value(int cell, std::optional<CellValue> value) { cell_at(cell).value = std::move(value); }
  void set_confidence(int cell, double confidence) { cell_at(cell).confidence = confidence; }
  void set_box(int cell, const Box& box) { cell_at(cell).box = box; }

 private:
  void index_cells(const std::string& source);
  [[noreturn]] void refuse_slot(int row, int column) const;
  Cell& cell_at(int cell);

  int rows_ = 0, columns_ = 0;
  std::vector<Cell> cells_;
  std::vector<int> slots_;
};

// Boxes are in the caller's pixels, or for a PDF in points from the page's top left.
struct ExtractedTable {
  Table table;                    // empty if no rows and columns were found
  std::vector<Word> unplaced;     // the words outside the table, such as its caption's
  bool words_seem_wrong = false;  // the words do not lie on the text, or many rows and columns hold none
  Box box{};
  bool turned = false;          // it stands on its side; rows and columns are those of the upright table
  std::string source;           // names the image or document
  int page = 0, last_page = 0;  // of a document, counted from 1; they differ once tables are joined
  std::string caption;
  double score = 1;                 // from 0 to 1: the lower, the more it needs a look
  std::vector<std::string> doubts;  // sentences that say where to look, and why
  std::vector<Word> words;          // those that it was read from, with the unplaced ones; of its first page
};

// A PDF or TIFF file.
class Document {
 public:
  explicit Document(const std::filesystem::path& file, const std::string& password = "");

  // A PDF that is known to have so many pages. It is not opened until one is read.
  Document(const std::filesystem::path& pdf, const std::string& password, int pages);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] int pages() const;

  // For the library's own use. Counted from 1.
  [[nodiscard]] std::unique_ptr<Page> page(int number) const;

  // As draw_cells, on a picture of that page.
  [[nodiscard]] cv::Mat draw(int page, std::span<const ExtractedTable> tables) const;

 private:
  std::string name_;
  std::shared_ptr<const PagedFile> file_;
};

// A PDF, a TIFF of several pages, or a TIFF with the size and shape of a scanned sheet.
bool is_document(const std::filesystem::path& file);

// kAuto reads an image that is given no words, and those of a document's tables that have no text of their own.
enum class Ocr : uint8_t { kNever, kAuto, kAlways };

// Where a table is, in the units of ExtractedTable's boxes.
struct TableArea {
  Box box{};
  std::vector<double> columns;  // the rising edges between its columns, if they are known
  std::vector<Range> pages;     // none for all; an image is page 1
};

// What a user says of the tables, which holds whatever a model finds: docs/extraction.md.
struct Pointing {
  std::vector<TableArea> areas;  // if there are any, they take the finder's place
  std::vector<double> columns;   // for each table that has none of its own
};

struct ExtractOptions {
  double threshold = 0, finder_threshold = 0;  // 0 is the model's usual one
  Ocr ocr = Ocr::kNever;
  std::string language = "auto";     // or Tesseract's names, joined by "+"
  bool drop_leaders = false;         // the dots that lead from a label to its figures
  bool keep_blank_rows = false;      // also those that no rules enclose
  std::vector<std::string> without;  // corrections that are not to be made, by name
  bool takes_crops = false;          // an image with little round its table is that table, whatever a finder says
  // Such as Detector("builtin-layout").layout(). It reads a PDF's own text, and leaves pictures to the other models.
  std::shared_ptr<const LayoutModel> layout;
  Pointing pointing;
};

// Throws unless Tesseract runs, and has that language.
void require_ocr(const std::string& language);

// The words of a level image of a table, by Tesseract, each with its confidence. Print that cannot be read is U+FFFD.
std::vector<Word> recognise_words(const cv::Mat& image, const std::string& language = "auto");

class TableExtractor {
 public:
  // `structure` has the classes "table row" and "table column", and `finder` has "table" or "table rotated". Without
  // a finder an image is one table. The models, such as Detectors, need not outlive it.
  explicit TableExtractor(const Predictor& structure, const Predictor* finder = nullptr,
                          const ExtractOptions& options = {});

  // Of a grey, BGR or BGRA image, top to bottom. `source` names it in errors.
  [[nodiscard]] std::vector<ExtractedTable> extract(const cv::Mat& image, const std::vector<Word>& words = {},
                                                    const std::string& source = "the image") const;

  // Pages are counted from 1. `words` gets the page's own.
  [[nodiscard]] std::vector<ExtractedTable> extract_page(const Document& document, int page,
                                                         std::vector<Word>* words = nullptr) const;

 private:
  std::shared_ptr<const TableReader> reader_;
  ExtractOptions options_;
};

// Makes one table of those that run on from the end of one page to the start of the next.
class TableJoiner {
 public:
  // Takes each page's tables in turn, and gives those that are complete. With the page's words it also finds a last
  // row that stands alone.
  std::vector<ExtractedTable> add(std::vector<ExtractedTable> page, std::span<const Word> words = {});
  std::vector<ExtractedTable> finish();

 private:
  class Open;
  std::shared_ptr<Open> open_;
};

// Each spanning cell becomes a cell with its text, and empty ones.
Table without_spans(const Table& table);

// A header of several rows becomes one row, in which " / " joins the texts above each column.
Table with_one_header(const Table& table);

// Gives a value to each cell of a document's tables that is a number or a date, and adds doubts where it cannot, or a
// total does not add up. A `locale`, such as en-US, decides what a table leaves open. `extract` does this itself.
void read_values(std::span<ExtractedTable> document, const std::string& locale = "");

// Whatever a cell says stays text in each. CSV and Markdown cannot span, so they repeat a cell's text in each slot.
std::string to_html(const Table& table);  // one <table> element
std::string to_csv(const Table& table);
std::string to_markdown(const Table& table);
std::string to_json_text(const Table& table);  // a list of cells

enum class TableFormat : uint8_t { kHtml, kCsv, kMarkdown, kJson, kXlsx };

// A whole file, as `detr extract` writes it: a web page, one JSON object, the bytes of a workbook with a sheet for each
// table, or tables with an empty line between them.
std::string format_tables(std::span<const ExtractedTable> tables, TableFormat format);

// The same piece by piece, for tables that come one image at a time. Each call gives the text that comes next.
class TableDocument {
 public:
  // With `titled`, HTML names each table's source. It does so anyway for tables that are added together.
  explicit TableDocument(TableFormat format, bool titled = false);

  std::string add(std::span<const ExtractedTable> tables);
  std::string finish();

 private:
  std::string start();

  TableFormat format_;
  bool titled_, started_ = false, has_tables_ = false;
  std::shared_ptr<Workbook> workbook_;
};

// Makes missing folders. A failure leaves an older file whole.
void write_tables(const std::filesystem::path& file, std::span<const ExtractedTable> tables, TableFormat format);

// As draw_detections, with a colour for each kind of cell, and one for unplaced words.
cv::Mat draw_cells(const cv::Mat& image, std::span<const ExtractedTable> tables);

// HTML, CSV, JSON or a workbook's first sheet, by the file's ending or else by its content. Or an image's PASCAL VOC
// labels, filled with its words.
Table read_table(const std::filesystem::path& file);

// The same with its doubts, which only JSON has.
ExtractedTable read_table_with_doubts(const std::filesystem::path& file);

// Table Transformer's six.
std::vector<Category> table_classes();

// Labels of those classes for a level table whose cells have boxes. Rows and columns meet halfway between their cells.
std::vector<Object> label_table(const Table& table);

struct Alignment {
  std::vector<Object> labels;  // as label_table gives them; none if there is a fault
  std::string fault;           // why the table could not be verified
};

// Finds each cell's text among an image's words, and so the table's rows, columns and spans: docs/labelling.md.
Alignment align_table(const Table& truth, const std::vector<Word>& words);

// From 0 to 1, of the cells' spans, texts and boxes. Two empty tables score 1, and one alone 0.
struct Grits {
  double top = 0, con = 0, loc = 0;

  [[nodiscard]] bool exact() const { return con == 1; }
};

Grits grits(const Table& truth, const Table& predicted);

}  // namespace detr
