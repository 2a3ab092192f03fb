// The loop over pages, for every caller.
#include <fmt/ranges.h>

#include <opencv2/core/utility.hpp>
#include <utility>

#include "base/files.h"
#include "base/forks.h"
#include "base/in_order.h"
#include "base/messages.h"
#include "base/own_process.h"
#include "base/threads.h"
#include "base/workers.h"
#include "predict/onnx_model.h"
#include "tables/extract/page_bytes.h"
#include "tables/extract/page_values.h"
#include "tables/extraction.h"

namespace detr {
namespace {

void note_unplaced(const std::string& name, const std::vector<Word>& unplaced) {
  constexpr size_t kShown = 8;
  constexpr size_t kLongestWord = 60;
  if (unplaced.empty()) return;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(unplaced.size(), kShown); ++i) {
    const std::string& text = unplaced[i].text;
    texts.push_back(text.size() <= kLongestWord ? text : text.substr(0, kLongestWord) + "...");
  }
  note("{}: {} words are outside the table and unplaced: {}{}", name, unplaced.size(), fmt::join(texts, " "),
       unplaced.size() > kShown ? " ..." : "");
}

std::vector<ExtractedTable> read_picture(const InputPage& input, const TableExtractor& extractor,
                                         const GivenWords& given) {
  const cv::Mat image = input.file.empty() ? input.image : read_image(input.file);
  const std::vector<Word> words = given.read(input.file, image);
  std::vector<ExtractedTable> tables = extractor.extract(image, words, input.name());
  if (tables.empty()) warn("{}: found no table.", input.name());
  if (given.any() && words.empty()) warn("{}: its words file has no words. A scanned PDF needs OCR.", input.name());
  if (std::ranges::any_of(tables, &ExtractedTable::words_seem_wrong)) given.warn_that_they_miss(input.file);
  for (const ExtractedTable& found : tables) {
    if (found.table.cells().empty()) warn("{}: found no rows and columns.", input.name());
    note_unplaced(input.name(), found.unplaced);
  }
  return tables;
}

std::vector<ExtractedTable> read_page(const InputPage& input, const TableExtractor& extractor,
                                      std::vector<Word>& words) {
  std::vector<ExtractedTable> tables = extractor.extract_page(*input.document, input.page, &words);
  for (const ExtractedTable& found : tables) {
    if (std::ranges::all_of(found.table.cells(), &std::string::empty, &Cell::text))
      warn("{}: a table has no text. A scan needs --ocr auto.", input.name());
  }
  return tables;
}

void draw_page(const InputPage& input, const std::vector<ExtractedTable>& tables, const fs::path& drawing) {
  if (!input.document) {
    write_drawing(drawing, draw_cells(input.file.empty() ? input.image : read_image(input.file), tables), input.file);
  } else if (!tables.empty()) {
    write_drawing(drawing, input.document->draw(input.page, tables), input.file);
  }
}

// Takes the pages' results in their order: joins their tables, and says what each document had.
class Sequel {
 public:
  Sequel(bool joins, PageValues& values) : joins_(joins), values_(values) {}

  void add(const InputPage& input, PageResult result, std::span<const Word> words) {
    pass_on();
    values_.learn_from(words);
    pages_ += result.failed ? 0 : 1;
    tables_ += result.tables.size();
    if (result.ends_file) sum_up(input, result);
    if (joins_) result.tables = joiner_.add(std::move(result.tables), input.page == page_ + 1 ? words : words.first(0));
    page_ = input.page;
    const bool may_go_on = joins_ && !result.ends_file;
    last_ = std::move(result);
    if (!may_go_on) flush();
  }

  // A page waits for the next one, so that it can take the open table if the work is interrupted.
  void flush() {
    if (!last_) return;
    std::ranges::move(joiner_.finish(), std::back_inserter(last_->tables));
    pass_on();
  }

 private:
  void pass_on() {
    if (std::optional<PageResult> last = std::exchange(last_, {})) values_.add(std::move(*last));
  }

  void sum_up(const InputPage& input, PageResult& result) {
    const size_t pages = std::exchange(pages_, 0);
    const size_t tables = std::exchange(tables_, 0);
    if (input.page == 0 || pages == 0) return;
    const std::string on_pages = fmt::format("on {} page{}", pages, pages == 1 ? "" : "s");
    const HeldMessages held(result.messages);
    tables == 0 ? warn("{}: found no table {}.", input.file.string(), on_pages)
                : note("{}: {} table{} {}.", input.file.string(), tables, tables == 1 ? "" : "s", on_pages);
  }

  bool joins_;
  PageValues& values_;
  TableJoiner joiner_;
  std::optional<PageResult> last_;
  size_t pages_ = 0, tables_ = 0;
  int page_ = 0;
};

// Some errors, such as OCR's, do not know which page it was.
std::string naming(const InputPage& input, const std::string& fault) {
  return input.fault || fault.starts_with(input.file.string()) ? fault : input.name() + ": " + fault;
}

using ReadOne = std::function<ReadPage(size_t index)>;
using TakeOne = std::function<void(size_t index, ReadPage page)>;

void read_in_threads(size_t count, const Backend& backend, const ReadOne& read, const TakeOne& take) {
  InOrder in_order;
  backend.for_each(count, [&](size_t i) {
    const NoFork working;
    in_order.add(i, [&, i, page = read(i)]() mutable { take(i, std::move(page)); });
  });
}

void read_in_workers(std::span<InputPage> pages, std::span<const Predictor> models, int workers, double timeout,
                     const ReadOne& read, const TakeOne& take) {
  if (!pages.empty()) prepare_onnx_for_workers();
  std::optional<SharingOut> one_thread;
  Jobs jobs{pages.size(), workers, timeout};
  jobs.start = [&] {
    one_thread.emplace();
    cv::setNumThreads(1);  // its threads are not in this process
    keep_freed_memory();
    for (const Predictor& model : models) model.after_fork()();
  };
  jobs.work = [&, closed = size_t{0}](size_t i) mutable {
    for (; closed < i; ++closed) pages[closed].document.reset();  // other workers may have read its last pages
    return page_to_bytes(read(i));
  };
  jobs.are_alike = [&](size_t a, size_t b) { return pages[a].page > 0 && pages[a].file == pages[b].file; };
  run_in_workers(jobs, [&](size_t i, const JobResult& done) {
    const NoFork working;
    ReadPage page = done.mishap.empty() ? page_from_bytes(done.bytes) : ReadPage{{.failed = true}};
    if (!done.mishap.empty())
      page.result.messages.push_back({LogLevel::kError, printable(done.error_of(pages[i].name()))});
    take(i, std::move(page));
  });
}

// `models` gets all that it uses.
TableExtractor extractor_and_models(const Extraction& extraction, const Backend& backend,
                                    std::vector<Predictor>& models) {
  const NoFork loading;
  const auto loaded = [&](const ModelChoice& choice, const std::string& usual) {
    const auto* name = std::get_if<std::string>(&choice);
    if (name == nullptr) return models.emplace_back(std::get<Predictor>(choice));
    return models.emplace_back(backend.load(name->empty() ? usual : *name));
  };
  Predictor structure = loaded(extraction.model, "builtin");
  ExtractOptions options = extraction.options;
  if (structure.layout()) options.layout = std::exchange(structure, loaded({}, "builtin")).layout();
  const auto* named = std::get_if<std::string>(&extraction.finder);
  const auto is_builtin = [](const ModelChoice& choice, std::string_view usual) {
    const auto* name = std::get_if<std::string>(&choice);
    return name != nullptr && (name->empty() || *name == usual);
  };
  if (!options.layout && is_builtin(extraction.model, "builtin") && is_builtin(extraction.finder, "builtin-pages"))
    options.layout = loaded({}, "builtin-layout").layout();
  options.takes_crops |= named != nullptr && named->empty();
  if (extraction.words.any() && options.ocr == Ocr::kAuto) options.ocr = Ocr::kNever;
  if (named != nullptr && *named == "none") return TableExtractor(structure, nullptr, options);
  const Predictor finder = loaded(extraction.finder, "builtin-pages");
  return TableExtractor(structure, &finder, options);
}

}  // namespace

TableExtractor extractor_for(const Extraction& extraction, const Backend& backend) {
  std::vector<Predictor> models;
  return extractor_and_models(extraction, backend, models);
}

void extract(std::vector<InputPage> pages, const Extraction& extraction, const Backend& backend,
             const std::function<void(PageResult)>& on_page, std::span<const fs::path> drawings) {
  PageValues values(extraction, on_page);
  std::vector<Predictor> models;
  const TableExtractor extractor = extractor_and_models(extraction, backend, models);
  if (extraction.options.ocr == Ocr::kNever && !extraction.words.any() &&
      !std::ranges::all_of(pages, &InputPage::page)) {
    note("The cells of images will be empty. For text, use --ocr auto, or give --words.");
  }
  const auto read = [&](size_t i) {
    const InputPage& input = pages[i];
    ReadPage page{{.failed = true}};
    PageResult& result = page.result;
    try {
      const HeldMessages held(result.messages);
      if (input.fault) std::rethrow_exception(input.fault);
      result.tables =
          input.document ? read_page(input, extractor, page.words) : read_picture(input, extractor, extraction.words);
      result.failed = false;
      if (!drawings.empty()) draw_page(input, result.tables, drawings[i]);
    } catch (const std::exception& error) {
      result.messages.push_back({LogLevel::kError, naming(input, backend.describe(error))});
    }
    pages[i].document.reset();  // its last page closes the file
    return page;
  };
  Sequel sequel(extraction.join, values);
  const auto take = [&](size_t i, ReadPage page) {
    page.result.index = i;
    page.result.ends_file =
        i + 1 == pages.size() || pages[i + 1].page <= pages[i].page || pages[i + 1].file != pages[i].file;
    sequel.add(pages[i], std::move(page.result), page.words);
  };
  // A bare layout model does not say whether it allows forks.
  const auto allows_forks = [](const Predictor& model) { return model.after_fork() != nullptr; };
  const bool forks = backend.workers > 0 && !extraction.options.layout && std::ranges::all_of(models, allows_forks);
  try {
    forks ? read_in_workers(pages, models, backend.workers, extraction.timeout, read, take)
          : read_in_threads(pages.size(), backend, read, take);
  } catch (const Interrupted&) {
    sequel.flush();
    values.flush();
    throw;
  }
}

}  // namespace detr
