#include "tables/page/pdfium.h"

#include <dlfcn.h>

#include "base/installed.h"
#include "base/messages.h"

namespace detr::pdfium {
namespace {

void* found(void* address) {
  if (address != nullptr) return address;
  throw InputError("reading a PDF needs PDFium: {}.\nSet DETR_PDFIUM to its libpdfium.so: see docs/building.md.",
                   dlerror());  // NOLINT(concurrency-mt-unsafe): under Access's lock
}

void* loaded_module() {
  static void* const module = found(dlopen(pdfium_library().c_str(), RTLD_NOW | RTLD_LOCAL));
  return module;
}

std::recursive_mutex& only_user() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

Symbol::Symbol(const char* name) : address_(found(dlsym(loaded_module(), name))) {}

Access::Access() : lock_(only_user()) {
  static const Library library;
  static std::once_flag started;
  std::call_once(started, library.start);
  library_ = &library;
}

Owned owned(Handle handle, void (*Library::*close)(Handle)) {
  if (handle == nullptr) return {};
  return {handle, [close](Handle done) { (Access().operator->()->*close)(done); }};
}

}  // namespace detr::pdfium
