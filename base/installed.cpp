#include "base/installed.h"

#include <cstdlib>

#include "base/files.h"
#include "base/resources.h"
#include "installed_paths.inc"

namespace detr {
namespace {

// conda rewrites a path within the program, so the compiler must not know its length.
std::string overridden(const char* variable, const fs::path& packaged, const char* built_in) {
  const char* const volatile path = built_in;
  const char* given = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (given != nullptr) return given;
  if (!packaged.empty()) return packaged;
  // On another machine, its name alone finds it beside the program or on the PATH.
  const fs::path built = static_cast<const char*>(path);
  return is_file(built) ? built : built.filename();
}

}  // namespace

std::string pdfium_library() { return overridden("DETR_PDFIUM", resources().pdfium, kBuiltWithPdfium); }
std::string tesseract_program() { return overridden("DETR_TESSERACT", resources().tesseract, kBuiltWithTesseract); }
std::string ppocr_model() { return overridden("DETR_PPOCR", resources().ppocr, kBuiltWithPpocr); }
std::string onnx_runtime_library() {
  return overridden("DETR_ONNXRUNTIME", resources().onnx_runtime, kBuiltWithOnnxRuntime);
}

bool is_tesseract_asked_for() { return std::getenv("DETR_TESSERACT") != nullptr; }  // NOLINT(concurrency-mt-unsafe)

}  // namespace detr
