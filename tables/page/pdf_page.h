#pragma once

#include "tables/page/pages.h"
#include "tables/page/pdf_content.h"

namespace detr {

// What a person sees of that content. Its pictures have no watermarks, which would mislead the models and OCR.
std::unique_ptr<Page> as_seen(PdfContent content);

}  // namespace detr
