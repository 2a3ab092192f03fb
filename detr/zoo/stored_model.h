// Any stored model, read into one form: a run, a model folder, a Hugging Face folder, or a file of tensors.
#pragma once

#include "detr/config/model_card.h"
#include "detr/weights/tensor_files.h"

namespace detr {

struct Checkpoint {
  fs::path file;                  // of the tensors
  std::optional<ModelCard> card;  // none for an ImageNet backbone
  NamedTensors tensors;           // under our names
};

Checkpoint read_checkpoint(const fs::path& path);

// Whether read_checkpoint(path) may read that file.
bool is_part_of_model(const fs::path& file, const fs::path& path);

// Copies each tensor of `stored` into its place among `own`. Throws, naming them, if any is missing, left over,
// of another shape or not finite.
void copy_all(const Checkpoint& stored, const NamedTensors& own);

}  // namespace detr
