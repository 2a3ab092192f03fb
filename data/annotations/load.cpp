#include "data/annotations/load.h"

#include <algorithm>

#include "base/parallel.h"
#include "data/annotations/voc.h"
#include "data/annotations/yolo.h"
#include "data/data.h"

namespace detr {
namespace {

bool is_needed(const Part& part, const Layout& layout, const std::vector<Split>& needed) {
  if (needed.empty() || std::ranges::find(layout.parts, needed[0], &Part::split) == layout.parts.end()) return true;
  return std::ranges::find(needed, part.split) != needed.end();
}

Dataset load_per_image(const Layout& layout, const LoadOptions& options, BoxRepair& repair) {
  const bool yolo = layout.format == Layout::Format::kYolo;
  const auto read = [&](const Part& part, BoxRepair& policy) {
    return yolo ? read_yolo(layout, part, policy, options.threads)
                : read_voc(part.files, ImageFinder(part.images.folders, part.images.root), policy, options.threads);
  };
  Dataset dataset;
  std::vector<const Part*> skipped;
  int64_t first_id = 1;
  for (const Part& part : layout.parts) {
    if (is_needed(part, layout, options.needed)) {
      Dataset samples = read(part, repair);
      for (size_t i = 0; i < samples.samples.size(); ++i) {
        samples.samples[i].id = first_id + static_cast<int64_t>(i);
        samples.samples[i].split = part.split;
      }
      append(dataset, std::move(samples));
    } else {
      skipped.push_back(&part);
    }
    first_id += std::ssize(part.files);
  }
  if (yolo) return dataset;
  // Ids go by name, so a class that only another split has would shift them.
  if (!voc_ids_are_settled(dataset.categories)) {
    BoxRepair as_written(BadBoxes::kKeep);
    for (const Part* part : skipped) append(dataset, {.categories = read(*part, as_written).categories});
  }
  number_voc_classes(dataset);
  return dataset;
}

Dataset load_coco(Layout layout, const LoadOptions& options, BoxRepair& repair) {
  // Where the files disagree on a class's id, the validation file's stands: detections are saved against it.
  std::ranges::stable_partition(layout.parts, [](const Part& part) { return part.split == Split::kVal; });
  Dataset dataset;
  for (const Part& part : layout.parts) {
    if (!is_needed(part, layout, options.needed) && part.split != Split::kVal) continue;
    Dataset samples;
    repair.attempt([&] { samples = read_coco(part.files[0], repair, part.images); });
    if (part.split != Split::kNone) {
      for (Sample& sample : samples.samples) sample.split = part.split;
    }
    append(dataset, std::move(samples));
  }
  return dataset;
}

}  // namespace

Dataset read_layout(const Layout& layout, const LoadOptions& options, BoxRepair& repair) {
  return layout.format == Layout::Format::kCoco ? load_coco(layout, options, repair)
                                                : load_per_image(layout, options, repair);
}

Dataset load_dataset(const fs::path& path, const LoadOptions& options) {
  BoxRepair repair(options.bad_boxes);
  Dataset dataset = read_layout(recognise_layout(path), options, repair);
  repair.report();
  if (dataset.samples.empty()) throw InputError("{}: the data set lists no images.", path.string());
  return dataset;
}

Dataset read_dataset(const fs::path& path, const ReadOptions& options) {
  LoadOptions load{policy_of(options.strict), threads_or_cores(options.threads)};
  if (!options.split) return load_dataset(path, load);
  load.needed = {*options.split};
  Dataset dataset = select(load_dataset(path, load), *options.split);
  if (!dataset.samples.empty()) return dataset;
  throw InputError("{} has no {} split.\nChoose another, or leave --split out.", path.string(),
                   split_name(*options.split));
}

void require_images(const Dataset& dataset, const fs::path& path) {
  const auto missing = [](const Sample& sample) { return sample.path.empty() && !sample.source; };
  const auto first = std::ranges::find_if(dataset.samples, missing);
  if (first == dataset.samples.end()) return;
  throw InputError(
      "{}: the image \"{}\" is annotated but was not found ({} of {} are missing).\n"
      "Put the images in the data set's images/ folder, or remove their annotations.",
      path.string(), first->name, std::ranges::count_if(dataset.samples, missing), dataset.samples.size());
}

}  // namespace detr
