// PDFium's C interface, loaded when the first PDF is opened. Its packages have no headers.
#pragma once

#include <array>
#include <memory>
#include <mutex>

#include "base/forks.h"

namespace detr::pdfium {

using Handle = void*;

struct Rect {
  float left, top, right, bottom;
};

struct Matrix {
  float a, b, c, d, e, f;
};

struct Pause {
  int version;
  int (*is_due)(Pause*);
  void* user;
};

struct Writer {
  int version;
  int (*write)(Writer*, const void*, unsigned long);
};

// We answer none of its calls.
struct FormCallbacks {
  int version = 1;
  std::array<void*, 48> functions{};
};

inline constexpr unsigned long kWrongPassword = 4;
inline constexpr int kBgrx = 3;
inline constexpr int kToBeContinued = 1;
inline constexpr int kWithAnnotations = 1;
inline constexpr int kInvisibleText = 3;
inline constexpr int kMoveTo = 2;
enum ObjectType : uint8_t { kText = 1, kPath, kImage, kShading, kForm };

// Becomes the function of that name. Throws if PDFium is not installed, or lacks it.
class Symbol {
 public:
  explicit Symbol(const char* name);

  template <typename Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address_);
  }

 private:
  void* address_;
};

struct Library {
  void (*start)() = Symbol("FPDF_InitLibrary");
  Handle (*load_document)(const char* path, const char* password) = Symbol("FPDF_LoadDocument");
  unsigned long (*last_error)() = Symbol("FPDF_GetLastError");
  void (*close_document)(Handle) = Symbol("FPDF_CloseDocument");
  int (*count_pages)(Handle) = Symbol("FPDF_GetPageCount");
  int (*has_sound_index)(Handle) = Symbol("FPDF_DocumentHasValidCrossReferenceTable");
  Handle (*new_document)() = Symbol("FPDF_CreateNewDocument");
  int (*import_pages)(Handle to, Handle from, const int*, unsigned long count,
                      int at) = Symbol("FPDF_ImportPagesByIndex");
  int (*save)(Handle, Writer*, unsigned long flags) = Symbol("FPDF_SaveAsCopy");

  Handle (*load_page)(Handle, int index) = Symbol("FPDF_LoadPage");
  void (*close_page)(Handle) = Symbol("FPDF_ClosePage");
  float (*page_width)(Handle) = Symbol("FPDF_GetPageWidthF");
  float (*page_height)(Handle) = Symbol("FPDF_GetPageHeightF");
  int (*page_bounds)(Handle, Rect*) = Symbol("FPDF_GetPageBoundingBox");
  void (*set_media_box)(Handle, float left, float bottom, float right, float top) = Symbol("FPDFPage_SetMediaBox");
  int (*page_to_device)(Handle, int x, int y, int width, int height, int turns, double page_x, double page_y, int* to_x,
                        int* to_y) = Symbol("FPDF_PageToDevice");

  Handle (*wrap_bitmap)(int width, int height, int format, void* pixels, int stride) = Symbol("FPDFBitmap_CreateEx");
  void (*destroy_bitmap)(Handle) = Symbol("FPDFBitmap_Destroy");
  int (*start_rendering)(Handle bitmap, Handle page, int x, int y, int width, int height, int turns, int flags,
                         Pause*) = Symbol("FPDF_RenderPageBitmap_Start");
  void (*end_rendering)(Handle page) = Symbol("FPDF_RenderPage_Close");

  int (*count_objects)(Handle page) = Symbol("FPDFPage_CountObjects");
  Handle (*page_object)(Handle page, int index) = Symbol("FPDFPage_GetObject");
  int (*count_parts)(Handle form) = Symbol("FPDFFormObj_CountObjects");
  Handle (*form_part)(Handle form, unsigned long index) = Symbol("FPDFFormObj_GetObject");
  int (*object_type)(Handle) = Symbol("FPDFPageObj_GetType");
  int (*object_bounds)(Handle, float* left, float* bottom, float* right, float* top) = Symbol("FPDFPageObj_GetBounds");
  int (*object_matrix)(Handle, Matrix*) = Symbol("FPDFPageObj_GetMatrix");
  int (*fill_colour)(Handle, unsigned* r, unsigned* g, unsigned* b, unsigned* a) = Symbol("FPDFPageObj_GetFillColor");
  int (*set_active)(Handle, int) = Symbol("FPDFPageObj_SetIsActive");
  int (*render_mode)(Handle text) = Symbol("FPDFTextObj_GetTextRenderMode");
  Handle (*font_of)(Handle text) = Symbol("FPDFTextObj_GetFont");

  size_t (*font_name)(Handle, char* name, size_t room) = Symbol("FPDFFont_GetBaseFontName");
  int (*is_embedded)(Handle font) = Symbol("FPDFFont_GetIsEmbedded");
  Handle (*outline)(Handle font, unsigned code, float size) = Symbol("FPDFFont_GetGlyphPath");
  int (*count_segments)(Handle outline) = Symbol("FPDFGlyphPath_CountGlyphSegments");
  Handle (*segment)(Handle outline, int index) = Symbol("FPDFGlyphPath_GetGlyphPathSegment");
  int (*segment_type)(Handle) = Symbol("FPDFPathSegment_GetType");
  int (*segment_end)(Handle, float* x, float* y) = Symbol("FPDFPathSegment_GetPoint");

  Handle (*load_text)(Handle page) = Symbol("FPDFText_LoadPage");
  void (*close_text)(Handle) = Symbol("FPDFText_ClosePage");
  int (*count_letters)(Handle) = Symbol("FPDFText_CountChars");
  unsigned (*letter)(Handle, int index) = Symbol("FPDFText_GetUnicode");
  int (*is_hyphen)(Handle, int index) = Symbol("FPDFText_IsHyphen");
  int (*is_generated)(Handle, int index) = Symbol("FPDFText_IsGenerated");
  int (*is_unmapped)(Handle, int index) = Symbol("FPDFText_HasUnicodeMapError");
  int (*font_box)(Handle, int index, Rect*) = Symbol("FPDFText_GetLooseCharBox");
  int (*ink_box)(Handle, int index, double* left, double* right, double* bottom,
                 double* top) = Symbol("FPDFText_GetCharBox");
  int (*letter_origin)(Handle, int index, double* x, double* y) = Symbol("FPDFText_GetCharOrigin");
  int (*letter_matrix)(Handle, int index, Matrix*) = Symbol("FPDFText_GetMatrix");
  double (*font_size)(Handle, int index) = Symbol("FPDFText_GetFontSize");
  Handle (*letter_object)(Handle, int index) = Symbol("FPDFText_GetTextObject");

  Handle (*load_tags)(Handle page) = Symbol("FPDF_StructTree_GetForPage");
  void (*close_tags)(Handle) = Symbol("FPDF_StructTree_Close");
  int (*count_roots)(Handle tree) = Symbol("FPDF_StructTree_CountChildren");
  Handle (*root)(Handle tree, int index) = Symbol("FPDF_StructTree_GetChildAtIndex");
  unsigned long (*tag_type)(Handle, void* utf16, unsigned long room) = Symbol("FPDF_StructElement_GetType");
  int (*count_tag_children)(Handle) = Symbol("FPDF_StructElement_CountChildren");
  Handle (*tag_child)(Handle, int index) = Symbol("FPDF_StructElement_GetChildAtIndex");
  int (*child_content_id)(Handle, int index) = Symbol("FPDF_StructElement_GetChildMarkedContentID");
  int (*content_id)(Handle object) = Symbol("FPDFPageObj_GetMarkedContentID");
  int (*count_attributes)(Handle tag) = Symbol("FPDF_StructElement_GetAttributeCount");
  Handle (*attributes)(Handle tag, int index) = Symbol("FPDF_StructElement_GetAttributeAtIndex");
  Handle (*attribute_value)(Handle, const char* name) = Symbol("FPDF_StructElement_Attr_GetValue");
  int (*attribute_number)(Handle value, float*) = Symbol("FPDF_StructElement_Attr_GetNumberValue");

  int (*count_annotations)(Handle page) = Symbol("FPDFPage_GetAnnotCount");
  Handle (*annotation)(Handle page, int index) = Symbol("FPDFPage_GetAnnot");
  void (*close_annotation)(Handle) = Symbol("FPDFPage_CloseAnnot");
  int (*remove_annotation)(Handle page, int index) = Symbol("FPDFPage_RemoveAnnot");
  int (*annotation_type)(Handle) = Symbol("FPDFAnnot_GetSubtype");
  int (*annotation_flags)(Handle) = Symbol("FPDFAnnot_GetFlags");
  int (*annotation_box)(Handle, Rect*) = Symbol("FPDFAnnot_GetRect");
  int (*annotation_has)(Handle, const char* key) = Symbol("FPDFAnnot_HasKey");
  unsigned long (*annotation_text)(Handle, const char* key, void* utf16,
                                   unsigned long room) = Symbol("FPDFAnnot_GetStringValue");
  Handle (*open_forms)(Handle document, FormCallbacks*) = Symbol("FPDFDOC_InitFormFillEnvironment");
  void (*close_forms)(Handle) = Symbol("FPDFDOC_ExitFormFillEnvironment");
  void (*load_fields)(Handle page, Handle forms) = Symbol("FORM_OnAfterLoadPage");
  void (*close_fields)(Handle page, Handle forms) = Symbol("FORM_OnBeforeClosePage");
  int (*flatten)(Handle page, int for_print) = Symbol("FPDFPage_Flatten");
};

// PDFium is not thread-safe, so each use holds one of these. Throws if it is not installed.
class Access {
 public:
  Access();
  const Library* operator->() const { return library_; }

 private:
  NoFork no_fork_;
  std::unique_lock<std::recursive_mutex> lock_;
  const Library* library_;
};

using Owned = std::shared_ptr<void>;

// Empty if the handle is null.
Owned owned(Handle handle, void (*Library::*close)(Handle));

}  // namespace detr::pdfium
