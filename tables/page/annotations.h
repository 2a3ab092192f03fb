#pragma once

#include <string>
#include <vector>

#include "tables/page/pdfium.h"

namespace detr {

struct Annotations {
  bool any_shown = false;
  std::vector<std::pair<pdfium::Rect, std::string>> typed;  // the texts of those that have no appearance
};

// Leaves only those that a viewer draws over the page's print, and gives each its appearance.
Annotations prepare_annotations(pdfium::Handle document, pdfium::Handle page);

// Makes them a part of the page's content, which shows once it is loaded again.
void flatten_annotations(pdfium::Handle page);

}  // namespace detr
