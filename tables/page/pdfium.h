// PDFium's C interface, loaded when the first PDF is opened. Its packages have no headers.
#pragma once

#include <cstddef>
#include <mutex>

namespace detr::pdfium {

using Handle = void*;

struct Rect {
  float left, top, right, bottom;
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

inline constexpr unsigned long kWrongPassword = 4;
inline constexpr int kBgrx = 3;
inline constexpr int kToBeContinued = 1;

struct Library {
  Handle (*load_document)(const char* path, const char* password);
  unsigned long (*last_error)();
  void (*close_document)(Handle);
  int (*count_pages)(Handle);
  int (*has_sound_index)(Handle);
  Handle (*new_document)();
  int (*import_pages)(Handle to, Handle from, const int* pages, unsigned long count, int index);
  int (*save)(Handle, Writer*, unsigned long flags);

  Handle (*load_page)(Handle, int index);
  void (*close_page)(Handle);
  int (*count_objects)(Handle page);
  float (*page_width)(Handle);
  float (*page_height)(Handle);
  int (*page_to_device)(Handle, int x, int y, int width, int height, int turns, double page_x, double page_y, int* to_x,
                        int* to_y);

  Handle (*wrap_bitmap)(int width, int height, int format, void* pixels, int stride);
  void (*destroy_bitmap)(Handle);
  int (*start_rendering)(Handle bitmap, Handle page, int x, int y, int width, int height, int turns, int flags, Pause*);
  void (*end_rendering)(Handle page);

  Handle (*load_text)(Handle page);
  void (*close_text)(Handle);
  int (*count_letters)(Handle);
  unsigned (*letter)(Handle, int index);
  int (*is_hyphen)(Handle, int index);
  int (*font_box)(Handle, int index, Rect*);
  int (*ink_box)(Handle, int index, double* left, double* right, double* bottom, double* top);
};

// PDFium is not thread-safe, so each use holds one of these. Throws if it is not installed.
class Access {
 public:
  Access();
  const Library* operator->() const { return library_; }

 private:
  std::unique_lock<std::recursive_mutex> lock_;
  const Library* library_;
};

}  // namespace detr::pdfium
