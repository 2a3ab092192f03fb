#include "detr/zoo/builtin.h"

// As C++ source, megabytes would take the compiler minutes.
asm(".pushsection .rodata\n"
    ".balign 8\n"
    "detr_builtin_weights: .incbin \"" DETR_BUILTIN_DIR
    "/model.safetensors\"\n"
    "detr_builtin_card: .incbin \"" DETR_BUILTIN_DIR
    "/config.json\"\n"
    "detr_builtin_end:\n"
    ".popsection");

// NOLINTBEGIN(modernize-avoid-c-arrays): the assembler's labels
extern "C" {
[[gnu::visibility("hidden")]] extern const char detr_builtin_weights[];
[[gnu::visibility("hidden")]] extern const char detr_builtin_card[];
[[gnu::visibility("hidden")]] extern const char detr_builtin_end[];
}
// NOLINTEND(modernize-avoid-c-arrays)

namespace detr {

std::string_view builtin_card() { return {detr_builtin_card, detr_builtin_end}; }
std::string_view builtin_weights() { return {detr_builtin_weights, detr_builtin_card}; }

}  // namespace detr
