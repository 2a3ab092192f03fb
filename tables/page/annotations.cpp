#include "tables/page/annotations.h"

#include <algorithm>

#include "base/unicode.h"

namespace detr {
namespace {

// Between the first two lie lines, squares, circles and polygons.
enum AnnotationType : uint8_t { kFreeText = 3, kHighlight = 9, kStamp = 13, kInk = 15, kWidget = 20 };

bool is_shown(const pdfium::Access& pdf, pdfium::Handle annotation) {
  constexpr unsigned kHiddenOrNoView = 2U | 32U;
  const int type = pdf->annotation_type(annotation);
  return ((type >= kFreeText && type <= kHighlight) || type == kStamp || type == kInk || type == kWidget) &&
         (pdf->annotation_flags(annotation) & kHiddenOrNoView) == 0;
}

std::string contents_of(const pdfium::Access& pdf, pdfium::Handle annotation) {
  std::string bytes(pdf->annotation_text(annotation, "Contents", nullptr, 0), '\0');
  pdf->annotation_text(annotation, "Contents", bytes.data(), bytes.size());
  return single_spaced(from_utf16(bytes, std::endian::little));
}

}  // namespace

Annotations prepare_annotations(pdfium::Handle document, pdfium::Handle page) {
  const pdfium::Access pdf;
  Annotations found;
  for (int i = pdf->count_annotations(page) - 1; i >= 0; --i) {
    const pdfium::Owned annotation = pdfium::owned(pdf->annotation(page, i), &pdfium::Library::close_annotation);
    if (!annotation || !is_shown(pdf, annotation.get())) {
      pdf->remove_annotation(page, i);
    } else if (pdf->annotation_type(annotation.get()) == kFreeText &&
               pdf->annotation_has(annotation.get(), "AP") == 0) {
      auto& [box, text] = found.typed.emplace_back(pdfium::Rect(), contents_of(pdf, annotation.get()));
      pdf->annotation_box(annotation.get(), &box);
    } else {
      found.any_shown = true;
    }
  }
  if (!found.any_shown) return found;
  // PDFium makes the appearances that are missing when it loads a page's fields.
  pdfium::FormCallbacks none;
  const pdfium::Owned forms = pdfium::owned(pdf->open_forms(document, &none), &pdfium::Library::close_forms);
  pdf->load_fields(page, forms.get());
  pdf->close_fields(page, forms.get());
  return found;
}

void flatten_annotations(pdfium::Handle page) {
  const pdfium::Access pdf;
  pdfium::Rect bounds{};
  pdf->page_bounds(page, &bounds);
  pdf->set_media_box(page, bounds.left, bounds.bottom, bounds.right,
                     bounds.top);  // one that is inherited would be lost
  pdf->flatten(page, 0);
}

}  // namespace detr
