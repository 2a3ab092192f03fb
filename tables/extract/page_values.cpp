#include "tables/extract/page_values.h"

#include "tables/values/marks.h"

namespace detr {

PageValues::PageValues(const Extraction& extraction, const std::function<void(PageResult)>& on_page)
    : extraction_(extraction),
      on_page_(on_page),
      given_(extraction.locale.empty() ? values::Conventions() : values::conventions_of(extraction.locale)) {}

void PageValues::learn_from(std::span<const Word> words) {
  if (!extraction_.text) document_.marks |= values::marks_proved_by(words);
}

void PageValues::add(PageResult result) {
  constexpr size_t kPagesAhead = 50;
  const bool ends_file = result.ends_file;
  Waiting& page = waiting_.emplace_back(Waiting{std::move(result)});
  for (ExtractedTable& found : page.result.tables) {
    if (extraction_.one_header) found.table = with_one_header(found.table);
    if (extraction_.text) continue;
    document_.add(page.tables.emplace_back(found.table).shown());
    page.is_open |= page.tables.back().is_open();
  }
  while (!waiting_.empty() && (!waiting_.front().is_open || waiting_.size() > kPagesAhead)) pass_on_first();
  if (ends_file) flush();
}

void PageValues::flush() {
  while (!waiting_.empty()) pass_on_first();
  document_ = {};
}

void PageValues::pass_on_first() {
  Waiting page = std::move(waiting_.front());
  waiting_.pop_front();
  for (size_t i = 0; i < page.tables.size(); ++i) page.tables[i].write(page.result.tables[i], document_, given_);
  on_page_(std::move(page.result));
}

}  // namespace detr
