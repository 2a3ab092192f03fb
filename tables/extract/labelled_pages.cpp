#include "tables/extract/labelled_pages.h"

#include "base/checksum.h"
#include "base/messages.h"
#include "base/parallel.h"
#include "tables/formats/formats.h"
#include "tables/grid/labels.h"
#include "tables/layout/decode.h"
#include "tables/layout/upright_page.h"

namespace detr {
namespace {

using LabelledPages = std::vector<std::shared_ptr<LabelledPage>>;

// It changes whenever phrases or their labels do.
constexpr std::string_view kPhraseCacheName = "detr phrases 1";
constexpr const char* kPhraseCacheFolder = ".detr-phrases";

std::shared_ptr<LabelledPage> labelled(const UprightPage& upright, int number, const std::vector<Table>& tables) {
  auto page = std::make_shared<LabelledPage>();
  page->page = number;
  page->size = upright.picture().size();
  page->phrases = upright.phrases();
  page->labels.resize(page->phrases.size());
  for (int i = 0; i < std::ssize(tables); ++i) {
    std::vector<Cell> cells = tables[i].cells();
    std::erase_if(cells, [](const Cell& cell) { return cell.text.empty(); });
    for (Cell& cell : cells) cell.box = upright.inward(cell.box);
    label_phrases(page->labels, page->phrases, cells, i);
  }
  return page;
}

LabelledPages read_labelled_pdf(const fs::path& pdf, const fs::path& truth) {
  const Document document(pdf);
  LabelledPages pages;
  for (const auto& [number, tables] : read_tables_by_page(truth, document.pages()))
    pages.push_back(labelled(UprightPage(*document.page(number)), number, tables));
  return pages;
}

// Table Transformer's labels let a section's name span the table, and a cell the blanks under it. No PDF's truth does.
LabelledPages read_labelled_crop(const Sample& sample, const std::vector<int>& parts) {
  const std::vector<Word> words = read_words(words_file_of(sample.path));
  const Table table = table_of_labels(sample, parts, words);
  const auto page = labelled(UprightPage(read_image(sample), words), 0, {table});
  double second_column = HUGE_VAL;
  for (size_t i = 0; i < page->labels.size(); ++i) {
    if (page->labels[i].slots[kAcross].first > 0) second_column = std::min(second_column, page->phrases[i].box.x);
  }
  for (size_t i = 0; i < page->labels.size(); ++i) {
    PhraseLabel& label = page->labels[i];
    auto& [columns, rows] = label.slots;
    if (columns.size() == table.columns() && along(kAcross, page->phrases[i].box).to < second_column) columns = {0, 1};
    label.is_sure = {columns.size() == 1 || columns.size() < table.columns(), rows.size() == 1};
  }
  return {page};
}

template <typename Item>
void append_items(std::string& bytes, std::span<const Item> items) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <typename Item>
void take_items(std::string_view& bytes, std::span<Item> items) {
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(items.data()), items.size_bytes()));
}

// Drawing a page takes longer than a step on it. `stamp` tells whether its files have changed.
LabelledPages cached(const fs::path& file, const std::string& stamp, const std::function<LabelledPages()>& read) {
  const auto heading = [&](std::string_view body) {
    return fmt::format("{} {} {:08x}\n", kPhraseCacheName, stamp, crc32c(body));
  };
  const std::string stored = is_file(file) ? read_bytes(file) : "";
  LabelledPages pages;
  if (std::string_view body = std::string_view(stored).substr(stored.find('\n') + 1);
      stored.starts_with(heading(body))) {
    while (!body.empty()) {
      std::array<int, 4> numbers{};
      take_items<int>(body, numbers);
      LabelledPage& page = *pages.emplace_back(std::make_shared<LabelledPage>());
      page.page = numbers[0];
      page.size = {numbers[1], numbers[2]};
      page.phrases.resize(numbers[3]);
      page.labels.resize(numbers[3]);
      take_items<PagePhrase>(body, page.phrases);
      take_items<PhraseLabel>(body, page.labels);
    }
    return pages;
  }
  pages = read();
  std::string body;
  for (const auto& page : pages) {
    append_items<int>(
        body, std::array{page->page, page->size.width, page->size.height, static_cast<int>(page->labels.size())});
    append_items<PagePhrase>(body, page->phrases);
    append_items<PhraseLabel>(body, page->labels);
  }
  try {
    write_file(file, heading(body) + body);
  } catch (const InputError&) {
    return pages;  // a folder that cannot be written is only slower to read again
  }
  return pages;
}

std::string stamp_of_files(std::initializer_list<fs::path> files) {
  std::string stamp;
  for (const fs::path& file : files) {
    if (!is_file(file)) throw InputError("{}: the data set needs this file, and there is none.", file.string());
    stamp += fmt::format("{}@{},", fs::file_size(file), fs::last_write_time(file).time_since_epoch().count());
  }
  return stamp;
}

Dataset list_labelled_pdfs(const fs::path& folder) {
  Dataset listed;
  for (const fs::path& truth : list_folder(folder / "truth")) {
    const std::string name = truth.stem().string() + ".pdf";
    if (extension_of(truth) == ".json")
      listed.samples.push_back({.name = name, .path = (folder / "pdf" / name).string()});
  }
  return listed;
}

Sample sample_of_page(const Sample& file, std::shared_ptr<LabelledPage> page) {
  Sample sample{.name = page->page > 0 ? fmt::format("{}, page {}", file.name, page->page) : file.name,
                .path = file.path,
                .width = page->size.width,
                .height = page->size.height,
                .split = file.split};
  sample.id = sample.name;
  for (const PlacedTable& table : placed_tables(page->labels)) {
    for (const Detection& part : parts_of(table, page->phrases)) sample.objects.push_back({part.box, 0, part.category});
  }
  sample.source = std::move(page);
  return sample;
}

}  // namespace

const LabelledPage& LabelledPage::of(const Sample& sample) {
  if (const auto* page = dynamic_cast<const LabelledPage*>(sample.source.get())) return *page;
  throw InputError("{}: a layout model takes only a folder of PDFs with their tables, or tables with their words.",
                   sample.name);
}

cv::Mat LabelledPage::image(const Sample& sample) const {
  if (page > 0) return UprightPage(*Document(sample.path).page(page)).picture();
  return UprightPage(read_image(sample.path), read_words(words_file_of(sample.path))).picture();
}

Dataset read_labelled_pages(const fs::path& path, int threads) {
  const bool has_pdfs = is_folder(path / "truth");
  const Dataset files = has_pdfs ? list_labelled_pdfs(path) : read_dataset(path);
  const std::vector<int> parts = has_pdfs ? std::vector<int>() : require_table_parts(files.categories, path.string());
  std::vector<LabelledPages> pages(files.samples.size());
  parallel_each(pages.size(), threads, [&](size_t i) {
    const Sample& file = files.samples[i];
    const fs::path name = fs::path(file.path).filename();
    const fs::path cache =
        (is_folder(path) ? path : path.parent_path()) / kPhraseCacheFolder / (name.string() + ".bin");
    if (has_pdfs) {
      const fs::path truth = path / "truth" / (name.stem().string() + ".json");
      pages[i] = cached(cache, stamp_of_files({file.path, truth}), [&] { return read_labelled_pdf(file.path, truth); });
      return;
    }
    std::string boxes;
    for (const Object& object : file.objects)
      append_items<double>(boxes,
                           std::array{object.box.x, object.box.y, object.box.w, object.box.h, 1.0 * object.category});
    pages[i] = cached(cache, stamp_of_files({file.path, words_file_of(file.path)}) + std::to_string(crc32c(boxes)),
                      [&] { return read_labelled_crop(file, parts); });
  });
  Dataset dataset{table_classes()};
  size_t unfit = 0;
  for (size_t i = 0; i < pages.size(); ++i) {
    unfit += std::erase_if(
        pages[i], [](const auto& page) { return page->phrases.empty() || page->phrases.size() > kMostPhrases; });
    for (auto& page : pages[i]) dataset.samples.push_back(sample_of_page(files.samples[i], std::move(page)));
  }
  if (unfit > 0) warn("{}: leaving out {} pages that have no text of their own, or too much.", path.string(), unfit);
  if (dataset.samples.empty())
    throw InputError("{}: expected pdf/NAME.pdf with text, and truth/NAME.json; found no such page.", path.string());
  return dataset;
}

}  // namespace detr
