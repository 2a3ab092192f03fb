// pack_tables DATA FILE: decodes and augments as many of a data set's tables as are easy to carry.
#include "base/messages.h"
#include "data/batching/loader.h"
#include "detr/config/recipe.h"
#include "detr/runtime/process.h"
#include "detr/train/training_data.h"
#include "detr/zoo/recipes.h"
#include "tools/gpu_check/packed_tables.h"

namespace detr::gpu_check {
namespace {

constexpr size_t kTrainBytes = size_t{28} << 20U;
constexpr size_t kValBytes = size_t{4} << 20U;

std::vector<Batch> load(const Dataset& dataset, const LoaderOptions& options, size_t most_bytes) {
  Loader loader(dataset, options);
  std::vector<Batch> batches;
  for (size_t bytes = 0; bytes < most_bytes; bytes += batches.back().pixels.size()) batches.push_back(loader.next());
  return batches;
}

void pack(const fs::path& data_set, const fs::path& file) {
  const Recipe recipe = load_recipe("table");
  const TrainingData data = load_training_data({data_set}, {}, BadBoxes::kRepair, recipe.train.max_validation_images);
  write_packed_tables(
      file, {load(data.train, {recipe.train.batch_size, 0, 1, recipe.preprocessing, recipe.augmentation}, kTrainBytes),
             load(data.val, {1, 0, 1, recipe.preprocessing, {}}, kValBytes)});
}

}  // namespace
}  // namespace detr::gpu_check

int main(int argc, char** argv) try {
  if (argc != 3) throw detr::InputError("usage: pack_tables DATA FILE");
  detr::start_runtime(0);
  detr::gpu_check::pack(argv[1], argv[2]);
} catch (const std::exception& error) {
  detr::print_message("error: ", detr::describe(error));
  return 1;
}
