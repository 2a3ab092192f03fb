// Any stored model, read into one form: a run, a model folder, a Hugging Face folder, or a file of tensors.
#pragma once

#include "detr/config/model_card.h"
#include "detr/weights/tensor_files.h"

namespace detr {

// In a run's folder.
inline constexpr const char* kBestFolder = "model";
inline constexpr const char* kPreviousFolder = "previous-model";

// In a model's folder, beside its card and its weights.
inline constexpr const char* kTrainedOnFile = "trained_on.bin";
inline constexpr const char* kUnfinishedFile = "unfinished.txt";

struct Checkpoint {
  fs::path file;                  // of the tensors
  std::optional<ModelCard> card;  // none for an ImageNet backbone
  NamedTensors tensors;           // under our names
  std::string trained_on;         // the bytes of kTrainedOnFile, if there is one
};

Checkpoint read_checkpoint(const fs::path& path);

// Whether read_checkpoint(path) may read that file.
bool is_part_of_model(const fs::path& file, const fs::path& path);

// Copies each tensor of `stored` into its place among `own`. Throws, naming them, if any is missing, left over,
// of another shape or not finite.
void copy_all(const Checkpoint& stored, const NamedTensors& own);

}  // namespace detr
