#include "detr/zoo/builtin.h"

// As C++ source, megabytes would take the compiler minutes.
#define DETR_EMBED_MODEL(name)                                       \
  asm(".pushsection .rodata\n"                                       \
      ".balign 8\n"                                                  \
      "detr_" #name "_weights: .incbin \"" DETR_MODELS_DIR "/" #name \
      "/model.safetensors\"\n"                                       \
      "detr_" #name "_card: .incbin \"" DETR_MODELS_DIR "/" #name    \
      "/config.json\"\n"                                             \
      "detr_" #name                                                  \
      "_end:\n"                                                      \
      ".popsection");                                                \
  extern "C" [[gnu::visibility("hidden")]] const char detr_##name##_weights[], detr_##name##_card[], detr_##name##_end[]

// NOLINTBEGIN(modernize-avoid-c-arrays): the assembler's labels
DETR_EMBED_MODEL(table);
DETR_EMBED_MODEL(pages);
DETR_EMBED_MODEL(layout);
// NOLINTEND(modernize-avoid-c-arrays)

namespace detr {

std::optional<BuiltinModel> builtin_model(std::string_view name) {
  if (name == "builtin") return {{{detr_table_card, detr_table_end}, {detr_table_weights, detr_table_card}}};
  if (name == "builtin-pages") return {{{detr_pages_card, detr_pages_end}, {detr_pages_weights, detr_pages_card}}};
  if (name == "builtin-layout") return {{{detr_layout_card, detr_layout_end}, {detr_layout_weights, detr_layout_card}}};
  return {};
}

}  // namespace detr
