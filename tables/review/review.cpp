#include "tables/review/review.h"

#include <nlohmann/json.hpp>
#include <opencv2/imgproc.hpp>
#include <set>

#include "base/messages.h"
#include "base/paths.h"
#include "data/images/image.h"
#include "tables/review/edits.h"
#include "tables/review/pictures.h"

namespace detr {

// In the order in which pages are listed.
enum class Standing : uint8_t { kFailed, kDoubted, kHasTables, kHasNone, kUnread };

struct PageSummary {
  Standing standing = Standing::kUnread;  // these two stay as the page was found, so that the list keeps still
  double score = 1;
  size_t tables = 0;
  bool reviewed = false;
};

namespace {

PageSummary summary_of(const MarkedPage& page, bool warned) {
  PageSummary summary{page.tables.empty() ? Standing::kHasNone : Standing::kHasTables, 1, page.tables.size(),
                      page.reviewed};
  for (const MarkedTable& table : page.tables) {
    summary.score = std::min(summary.score, table.score);
    if (warned || !table.doubts.empty()) summary.standing = Standing::kDoubted;
  }
  return summary;
}

Json ends_of(Range range) { return {{"first", range.first}, {"end", range.end}}; }

Json table_view(const Stencil& stencil, const ExtractedTable& found) {
  constexpr double kSureOfText = 0.85;
  Json cells = Json::array();
  for (const Cell& cell : found.table.cells()) {
    cells.push_back({{"rows", ends_of(cell.rows)},
                     {"columns", ends_of(cell.columns)},
                     {"text", cell.text},
                     {"unsure", cell.confidence.value_or(1) < kSureOfText}});
  }
  return {{"angle", stencil.angle},       {"columns", stencil.edges[kAcross]},
          {"rows", stencil.edges[kDown]}, {"header_rows", stencil.header_rows},
          {"score", found.score},         {"caption", found.caption},
          {"doubts", found.doubts},       {"cells", std::move(cells)}};
}

// Another document's texts may be longer, so a table gets up to half of the blank at its sides.
Box with_room_at_its_sides(const Stencil& stencil, const MarkedPage& marked) {
  const Box table = stencil.box();
  const Interval own = along(kAcross, table);
  const double most = marked.has_own_words ? 0.1 * marked.size.width : 0;
  Interval blank{own.from - most, own.to + most};
  for (const Word& word : stencil.levelled(marked.words)) {
    if (along(kDown, word.box).overlap(along(kDown, table)) == 0) continue;
    const Interval taken = along(kAcross, word.box);
    if (taken.centre() < own.from) blank.from = std::clamp(taken.to, blank.from, own.from);
    if (taken.centre() >= own.to) blank.to = std::clamp(taken.from, own.to, blank.to);
  }
  return box_of({(blank.from + own.from) / 2, (own.to + blank.to) / 2}, along(kDown, table));
}

// The edges are where the columns meet at the table's mid-height.
TableArea area_for_template(const Stencil& stencil, const MarkedPage& marked, int page) {
  TableArea area{stencil.on_page(with_room_at_its_sides(stencil, marked)), {}, {{page, page + 1}}};
  for (int i = 1; i < stencil.lines(kAcross); ++i) {
    const Box point = stencil.on_page({stencil.edges[kAcross][i], along(kDown, stencil.box()).centre(), 0, 0});
    area.columns.push_back(stencil.is_sideways() ? point.y : point.x);
  }
  std::ranges::sort(area.columns);
  return area;
}

bool lies_in(const fs::path& folder, const fs::path& file) { return *path_from(folder, file).begin() != ".."; }

// Each page is extracted by itself, on the thread that needs it.
Backend for_single_pages(Backend backend) {
  backend.load = [load = std::make_shared<decltype(backend.load)>(std::move(backend.load)),
                  mutex = std::make_shared<std::mutex>()](const std::string& model) {
    const std::scoped_lock lock(*mutex);
    return (*load)(model);
  };
  backend.for_each = [](size_t count, const std::function<void(size_t)>& work) {
    for (size_t i = 0; i < count; ++i) work(i);
  };
  backend.workers = 0;
  return backend;
}

}  // namespace

struct Review::Entry {
  size_t index;
  InputPage input;  // without its document: a thousand cannot all be open
  DocumentRecord* record;
  PageSummary summary;

  std::mutex mutex;  // over the rest
  State state;       // null until it is read, and if it cannot be shown
  State as_found;    // null if it was restored instead
  std::vector<State> done, undone;
  std::vector<std::string> messages;
  bool is_read = false, failed = false;
  int revision = 0;

  [[nodiscard]] int number() const { return std::max(input.page, 1); }
  [[nodiscard]] TrainingPictures pictures(const fs::path& folder) const {
    return {folder, fmt::format("{}-page-{}", record->name(), number())};
  }
};

Review::Review(const std::vector<fs::path>& inputs, const PageChoice& choice, Extraction extraction, Backend backend,
               const fs::path& folder)
    : password_(choice.password),
      extraction_(std::move(extraction)),
      backend_(for_single_pages(std::move(backend))),
      folder_(folder) {
  extractor_for(extraction_, backend_);  // so that a bad model fails now
  std::set<fs::path> seen;
  for (const fs::path& input : inputs) {
    const std::vector<InputPage> listed = list_pages({input}, choice);
    for (auto first = listed.begin(); first != listed.end();) {
      const fs::path& file = first->file;
      const auto end = std::find_if(first, listed.end(), [&](const InputPage& page) { return page.file != file; });
      const auto is_made_here = [&](const char* part) {
        return lies_in(folder / part, file) && !lies_in(folder / part, input);
      };
      if (!is_made_here("pdf") && !is_made_here("pictures") && seen.insert(real_path(file)).second)
        add_document({first, end});
      first = end;
    }
  }
  if (pages_.empty()) throw Error("there is no page to review.");
}

Review::~Review() = default;

void Review::add_document(std::span<const InputPage> pages) {
  try {
    if (pages[0].fault) std::rethrow_exception(pages[0].fault);
    read_start(pages[0].file, 1);
  } catch (const Error& error) {
    log_message(LogLevel::kError, error.what());
    return;
  }
  DocumentRecord& record = *records_.emplace_back(folder_.record_of(pages[0].file));
  MarkedPages restored = record.restore();
  for (const InputPage& input : pages) {
    Entry& page = *pages_.emplace_back(std::make_unique<Entry>());
    page.index = pages_.size() - 1;
    page.input = {.file = input.file, .page = input.page};
    page.record = &record;
    page.state = restored[page.number()];
    page.is_read = page.state != nullptr;
    if (page.state) page.summary = summary_of(*page.state, false);
    const TrainingPictures pictures = page.pictures(folder_.path());
    if (page.summary.reviewed ? !pictures.are_newer_than(record.file_of(page.number())) : pictures.exist())
      unpictured_[page.index] = std::chrono::steady_clock::now();
  }
}

auto Review::entry(size_t index) const -> Entry& {
  if (index < pages_.size()) return *pages_[index];
  throw InputError("expected one of {} pages, counted from 0, found {}.", pages_.size(), index);
}

Document Review::open(const Entry& page) const { return Document(page.input.file, password_); }

PageResult Review::extract_from(const Entry& page, const Extraction& extraction) const {
  InputPage input = page.input;
  if (input.page > 0) input.document = std::make_shared<Document>(open(page));
  PageResult all;
  extract({input}, extraction, backend_, [&](PageResult result) { all = std::move(result); });
  return all;
}

void Review::read_anew(Entry& page) {
  page.messages.clear();
  page.failed = true;
  try {
    const PageResult result = extract_from(page, extraction_);
    for (const auto& [level, text] : result.messages) {
      if (level == LogLevel::kError || (level == LogLevel::kWarning && !result.tables.empty()))
        page.messages.push_back(text);
    }
    const std::unique_ptr<Page> shown = open(page).page(page.number());
    MarkedPage marked{.size = shown->size(), .words = shown->words()};
    marked.has_own_words = !marked.words.empty();
    for (const ExtractedTable& found : result.tables) {
      if (!found.table.cells().empty()) marked.add(found);
    }
    page.as_found = std::make_shared<MarkedPage>(std::move(marked));
    page.failed = result.failed;
  } catch (const std::exception& error) {
    if (page.messages.empty()) page.messages.push_back(backend_.describe(error));
  }
}

// With the page's mutex held.
auto Review::state_of(Entry& page) -> State {
  if (std::exchange(page.is_read, true)) return page.state;
  read_anew(page);
  page.state = page.as_found;
  const std::scoped_lock lock(mutex_);
  if (page.state) page.summary = summary_of(*page.state, !page.messages.empty());
  if (page.failed) page.summary.standing = Standing::kFailed;
  return page.state;
}

void Review::read(size_t index) {
  Entry& page = entry(index);
  const std::scoped_lock lock(page.mutex);
  state_of(page);
}

Json Review::overview() const {
  constexpr std::array kStandings = {"failed", "doubted", "tables", "none", "unread"};
  std::vector<std::pair<PageSummary, const Entry*>> listed;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& page : pages_) listed.emplace_back(page->summary, page.get());
  }
  std::ranges::stable_sort(listed, {}, [](const auto& one) { return std::pair(one.first.standing, one.first.score); });
  Json pages = Json::array();
  for (const auto& [summary, page] : listed) {
    pages.push_back({{"index", page->index},
                     {"document", page->record->name()},
                     {"page", page->input.page},
                     {"standing", kStandings.at(static_cast<size_t>(summary.standing))},
                     {"score", summary.score},
                     {"tables", summary.tables},
                     {"reviewed", summary.reviewed}});
  }
  return {{"folder", folder_.path().string()}, {"documents", records_.size()}, {"pages", std::move(pages)}};
}

Json Review::view_of(const Entry& page) {
  const MarkedPage blank{.size = {1, 1}};
  const MarkedPage& marked = page.state ? *page.state : blank;
  const std::vector<ExtractedTable> found = marked.extracted(page.input.file.string(), page.input.page);
  Json tables = Json::array();
  for (size_t i = 0; i < found.size(); ++i) tables.push_back(table_view(marked.tables[i].stencil, found[i]));
  return {{"index", page.index},         {"name", page.input.name()},      {"revision", page.revision},
          {"width", marked.size.width},  {"height", marked.size.height},   {"shown", page.state != nullptr},
          {"reviewed", marked.reviewed}, {"can_undo", !page.done.empty()}, {"can_redo", !page.undone.empty()},
          {"messages", page.messages},   {"tables", std::move(tables)}};
}

Json Review::view(size_t index) {
  Entry& page = entry(index);
  const std::scoped_lock lock(page.mutex);
  state_of(page);
  return view_of(page);
}

std::string Review::jpeg(size_t index) const {
  constexpr double kSideToShow = 2200;
  constexpr int kQuality = 88;
  const Entry& page = entry(index);
  cv::Mat picture = open(page).page(page.number())->picture(kSideToShow);
  if (const double scale = 1.5 * kSideToShow / std::max(picture.cols, picture.rows); scale < 1)
    cv::resize(picture, picture, {cvCeil(picture.cols * scale), cvCeil(picture.rows * scale)}, 0, 0, cv::INTER_AREA);
  return encode_jpeg(picture, kQuality);
}

auto Review::changed(Entry& page, const Settings& change, int& table) -> State {
  if (change.text("do") == "reset") {
    if (!page.as_found) read_anew(page);
    if (page.as_found) return page.as_found;
    throw Error(page.messages.at(0));
  }
  auto next = std::make_shared<MarkedPage>(*page.state);
  const bool only_marks = change.text("do") == "mark";
  next->reviewed = !only_marks || change.flag("reviewed");
  if (only_marks) return next;
  table = apply_edit(*next, change, [&](const Box& area) {
    Extraction pointed = extraction_;
    pointed.options.pointing = {.areas = {TableArea{area}}};
    PageResult result = extract_from(page, pointed);
    if (!result.failed) return std::move(result.tables.at(0));
    throw Error(std::ranges::find(result.messages, LogLevel::kError, &Message::level)->text);
  });
  return next;
}

// A page that is as it was found is not stored, so that a better model can read it anew.
void Review::commit(Entry& page, State next) {
  page.record->save(page.number(), next == page.as_found ? nullptr : next.get());
  page.state = std::move(next);
  ++page.revision;
  const std::scoped_lock lock(mutex_);
  page.summary.tables = page.state->tables.size();
  page.summary.reviewed = page.state->reviewed;
  unpictured_[page.index] = std::chrono::steady_clock::now();
}

Json Review::edit(size_t index, const Settings& change) {
  constexpr size_t kMostUndos = 200;
  Entry& page = entry(index);
  const std::scoped_lock lock(page.mutex);
  const State before = state_of(page);
  if (!before) throw Error("This page cannot be read, and so not corrected.");
  if (change.value("revision") != page.revision) throw Error("The page was changed in another window. Try again.");
  const std::string kind = change.text("do");
  int table = -1;
  if (kind == "undo" || kind == "redo") {
    std::vector<State>& from = kind == "undo" ? page.done : page.undone;
    if (from.empty()) throw InputError("There is nothing to {} on this page.", kind);
    commit(page, from.back());
    from.pop_back();
  } else {
    commit(page, changed(page, change, table));
    page.undone.clear();
  }
  (kind == "undo" ? page.undone : page.done).push_back(before);
  if (page.done.size() > kMostUndos) page.done.erase(page.done.begin());
  Json view = view_of(page);
  if (table >= 0) view["table"] = table;
  return view;
}

auto Review::tables(std::optional<size_t> index, TableFormat format) -> Download {
  const DocumentRecord* only = index ? entry(*index).record : nullptr;
  std::vector<ExtractedTable> all;
  bool whole = true;
  for (const auto& record : records_) {
    if (only != nullptr && record.get() != only) continue;
    std::vector<ExtractedTable> document;
    for (const auto& page : pages_) {
      if (page->record != record.get()) continue;
      const std::scoped_lock lock(page->mutex);
      const State state = state_of(*page);
      whole &= state && (state->reviewed || !page->failed);
      if (state)
        std::ranges::move(state->extracted(record->source().string(), page->input.page), std::back_inserter(document));
    }
    read_values(document);
    for (ExtractedTable& table : document) {  // an unedited one had its doubts of values already
      std::erase_if(table.doubts, [said = std::set<std::string>()](const std::string& doubt) mutable {
        return !said.insert(doubt).second;
      });
    }
    std::ranges::move(document, std::back_inserter(all));
  }
  return {(only != nullptr ? only->name() : "tables") + (whole ? "" : "-unfinished"), format_tables(all, format)};
}

auto Review::layout_template(size_t index) -> Download {
  const DocumentRecord* record = entry(index).record;
  std::vector<TableArea> areas;
  for (const auto& page : pages_) {
    if (page->record != record) continue;
    const std::scoped_lock lock(page->mutex);
    const State state = state_of(*page);
    if (!state) continue;
    for (const MarkedTable& table : state->tables)
      areas.push_back(area_for_template(table.stencil, *state, page->number()));
  }
  if (areas.empty()) throw Error("The document has no table. Draw one first.");
  return {record->name() + "-template", template_text(areas)};
}

void Review::write_pictures(std::chrono::seconds pause) {
  std::vector<size_t> indices;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [index, time] : unpictured_) {
      if (std::chrono::steady_clock::now() - time >= pause) indices.push_back(index);
    }
    for (const size_t index : indices) unpictured_.erase(index);
  }
  for (const size_t index : indices) {
    Entry& page = entry(index);
    std::unique_lock lock(page.mutex);
    const State state = page.state;
    lock.unlock();
    try {
      const TrainingPictures pictures = page.pictures(folder_.path());
      state && state->reviewed ? pictures.write(*open(page).page(page.number()), *state) : pictures.remove();
    } catch (const std::exception& error) {
      warn("{}: its pictures for training were not written: {}", page.input.name(), backend_.describe(error));
    }
  }
}

}  // namespace detr
