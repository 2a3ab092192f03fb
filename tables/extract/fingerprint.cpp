// What tells whether an earlier result would come out the same now.
#include <link.h>

#include <cstring>
#include <fstream>

#include "base/files.h"
#include "base/installed.h"
#include "base/messages.h"
#include "tables/extraction.h"

namespace detr {
namespace {

std::string build_id_in(std::string_view notes, size_t alignment) {
  const auto padded = [&](size_t size) { return (size + alignment - 1) / alignment * alignment; };
  for (ElfW(Nhdr) head{}; notes.size() >= sizeof head;) {
    std::memcpy(&head, notes.data(), sizeof head);
    const size_t start = padded(sizeof head + head.n_namesz);
    if (head.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof head).starts_with("GNU"))
      return std::string(notes.substr(start, head.n_descsz));
    notes.remove_prefix(std::min(start + padded(head.n_descsz), notes.size()));
  }
  return {};
}

// The linker's hash of the program or library that holds this code, and with it the built-in models.
std::string own_build_id() {
  std::string id;
  const auto look_at = [](dl_phdr_info* object, size_t /*size*/, void* found) {
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto here = reinterpret_cast<uintptr_t>(&own_build_id) - object->dlpi_addr;
    if (std::ranges::none_of(segments, [&](const auto& part) { return here - part.p_vaddr < part.p_memsz; })) return 0;
    for (const auto& part : segments) {
      if (part.p_type != PT_NOTE) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      const std::string_view notes(reinterpret_cast<const char*>(object->dlpi_addr + part.p_vaddr), part.p_memsz);
      *static_cast<std::string*>(found) += build_id_in(notes, std::max<size_t>(part.p_align, 4));
    }
    return 1;
  };
  dl_iterate_phdr(look_at, &id);
  return id;
}

// A file may have its card beside it, and a run has its model in a folder.
std::vector<fs::path> files_of_model(const fs::path& model) {
  std::vector<fs::path> files = {model, model.parent_path() / "config.json"};
  for (const fs::path& folder : {model, model / "model"}) {
    if (is_folder(folder)) std::ranges::move(list_folder(folder), std::back_inserter(files));
  }
  std::erase_if(files, [](const fs::path& file) { return !is_file(file); });
  return files;
}

}  // namespace

std::string fingerprint_of_file(const fs::path& file) {
  if (!is_file(file)) return {};
  std::ifstream stream(file, std::ios::binary);
  std::string piece(1U << 16U, '\0');
  size_t hash = 0;
  while (stream) {
    stream.read(piece.data(), std::ssize(piece));
    hash = (hash * 31) + std::hash<std::string_view>()(std::string_view(piece).substr(0, stream.gcount()));
  }
  return stream.eof() && !stream.bad() ? std::to_string(hash) : "";
}

std::string fingerprint_of_program_and_models(const Extraction& extraction) {
  std::string all = own_build_id();
  if (all.empty()) return {};
  for (const std::string& reader : {pdfium_library(), tesseract_program(), ppocr_model(), onnx_runtime_library()}) {
    std::error_code absent;
    all += fmt::format(" {}", fs::file_size(reader, absent));
  }
  all += is_tesseract_asked_for() ? " by Tesseract" : "";
  for (const ModelChoice* choice : {&extraction.model, &extraction.finder}) {
    const auto* name = std::get_if<std::string>(choice);
    if (name == nullptr || name->starts_with("hf:")) return {};
    all += '\n' + *name;
    if (name->empty() || !(is_file(*name) || is_folder(*name))) continue;
    for (const fs::path& file : files_of_model(*name)) all += ' ' + fingerprint_of_file(file);
  }
  return all;
}

}  // namespace detr
