// Gives values to the tables of pages that come in their order.
#pragma once

#include <deque>

#include "tables/extraction.h"
#include "tables/values/values.h"

namespace detr {

// A page with a cell that only the document can decide waits for the pages after it: to the document's end, or for so
// many that memory stays flat. So what it gets depends on no timing.
class PageValues {
 public:
  PageValues(const Extraction& extraction, const std::function<void(PageResult)>& on_page);

  // Of a page of the document whose results are being added.
  void learn_from(std::span<const Word> words);

  void add(PageResult result);
  void flush();

 private:
  struct Waiting {
    PageResult result;
    std::vector<values::TableValues> tables;
    bool is_open = false;
  };

  void pass_on_first();

  const Extraction& extraction_;
  const std::function<void(PageResult)>& on_page_;
  values::Conventions given_, document_;
  std::deque<Waiting> waiting_;
};

}  // namespace detr
