#include "predict/builtin.h"

// As C++ source, megabytes would take the compiler minutes.
// clang-format off
#define DETR_EMBED_MODEL(name)                                                                  \
  asm(".pushsection .rodata\n"                                                                  \
      ".balign 64\n"                                                                            \
      #name "_weights: .incbin \"" DETR_MODELS_DIR "/" #name "/model.safetensors\"\n"           \
      #name "_card: .incbin \"" DETR_MODELS_DIR "/" #name "/config.json\"\n"                    \
      #name "_graph: .incbin \"" DETR_MODELS_DIR "/" #name "/model.onnx\"\n"                    \
      #name "_end:\n"                                                                           \
      ".popsection");                                                                           \
  extern "C" [[gnu::visibility("hidden")]] const char name##_weights[], name##_card[], name##_graph[], name##_end[]
#define DETR_EMBEDDED(name) \
  BuiltinModel{{name##_card, name##_graph}, {name##_weights, name##_card}, {name##_graph, name##_end}}
// clang-format on

// NOLINTBEGIN(modernize-avoid-c-arrays): the assembler's labels
DETR_EMBED_MODEL(table);
DETR_EMBED_MODEL(pages);
DETR_EMBED_MODEL(layout);
// NOLINTEND(modernize-avoid-c-arrays)

namespace detr {

std::optional<BuiltinModel> builtin_model(std::string_view name) {
  if (name == "builtin") return DETR_EMBEDDED(table);
  if (name == "builtin-pages") return DETR_EMBEDDED(pages);
  if (name == "builtin-layout") return DETR_EMBEDDED(layout);
  return {};
}

}  // namespace detr
