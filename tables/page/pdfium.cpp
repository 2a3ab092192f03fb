#include "tables/page/pdfium.h"

#include <dlfcn.h>

#include "base/messages.h"
#include "tables/page/installed.h"

namespace detr::pdfium {
namespace {

Library load_library() {
  const std::string file = pdfium_library();
  const auto fail = [&] {
    return InputError("reading a PDF needs PDFium: {}.\nSet DETR_PDFIUM to its libpdfium.so: see docs/building.md.",
                      dlerror());  // NOLINT(concurrency-mt-unsafe): under Access's lock
  };
  void* module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) throw fail();
  const auto bind = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(module, name));
    if (function == nullptr) throw fail();
  };
  Library library{};
  bind(library.load_document, "FPDF_LoadDocument");
  bind(library.last_error, "FPDF_GetLastError");
  bind(library.close_document, "FPDF_CloseDocument");
  bind(library.count_pages, "FPDF_GetPageCount");
  bind(library.has_sound_index, "FPDF_DocumentHasValidCrossReferenceTable");
  bind(library.count_objects, "FPDFPage_CountObjects");
  bind(library.new_document, "FPDF_CreateNewDocument");
  bind(library.import_pages, "FPDF_ImportPagesByIndex");
  bind(library.save, "FPDF_SaveAsCopy");
  bind(library.load_page, "FPDF_LoadPage");
  bind(library.close_page, "FPDF_ClosePage");
  bind(library.page_width, "FPDF_GetPageWidthF");
  bind(library.page_height, "FPDF_GetPageHeightF");
  bind(library.page_to_device, "FPDF_PageToDevice");
  bind(library.wrap_bitmap, "FPDFBitmap_CreateEx");
  bind(library.destroy_bitmap, "FPDFBitmap_Destroy");
  bind(library.start_rendering, "FPDF_RenderPageBitmap_Start");
  bind(library.end_rendering, "FPDF_RenderPage_Close");
  bind(library.load_text, "FPDFText_LoadPage");
  bind(library.close_text, "FPDFText_ClosePage");
  bind(library.count_letters, "FPDFText_CountChars");
  bind(library.letter, "FPDFText_GetUnicode");
  bind(library.is_hyphen, "FPDFText_IsHyphen");
  bind(library.font_box, "FPDFText_GetLooseCharBox");
  bind(library.ink_box, "FPDFText_GetCharBox");
  void (*start)() = nullptr;
  bind(start, "FPDF_InitLibrary");
  start();
  return library;
}

std::recursive_mutex& only_user() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

Access::Access() : lock_(only_user()) {
  static const Library library = load_library();
  library_ = &library;
}

}  // namespace detr::pdfium
