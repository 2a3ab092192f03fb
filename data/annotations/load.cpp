#include "data/annotations/load.h"

#include <algorithm>

#include "base/parallel.h"
#include "data/annotations/labelling_tools.h"
#include "data/annotations/voc.h"
#include "data/annotations/yolo.h"
#include "data/data.h"
#include "data/images/depth.h"

namespace detr {
namespace {

bool is_needed(const Part& part, const Layout& layout, const std::vector<Split>& needed) {
  if (needed.empty() || std::ranges::find(layout.parts, needed[0], &Part::split) == layout.parts.end()) return true;
  return std::ranges::find(needed, part.split) != needed.end();
}

Dataset read_part(const Layout& layout, const Part& part, BoxRepair& repair, int threads) {
  if (layout.format == LabelFormat::kYolo) return read_yolo(layout, part, repair, threads);
  if (layout.format == LabelFormat::kLabelMe) return read_labelme(part, repair, threads);
  if (layout.format == LabelFormat::kCvat) return read_cvat(part, repair);
  if (layout.format == LabelFormat::kLabelStudio) return read_label_studio(part, repair);
  return read_voc(part, repair, threads);
}

// For the formats whose images have no ids.
Dataset load_and_number(const Layout& layout, const LoadOptions& options, BoxRepair& repair) {
  const bool yolo = layout.format == LabelFormat::kYolo;
  // Only reading such a file tells how many ids it takes.
  const bool exports = layout.format == LabelFormat::kCvat || layout.format == LabelFormat::kLabelStudio;
  const auto read = [&](const Part& part, BoxRepair& policy) {
    return read_part(layout, part, policy, options.threads);
  };
  Dataset dataset;
  std::vector<const Part*> skipped;
  int64_t first_id = 1;
  for (const Part& part : layout.parts) {
    if (exports || is_needed(part, layout, options.needed)) {
      Dataset samples = read(part, repair);
      for (size_t i = 0; i < samples.samples.size(); ++i) {
        samples.samples[i].id = first_id + static_cast<int64_t>(i);
        if (part.split != Split::kNone) samples.samples[i].split = part.split;
      }
      append(dataset, std::move(samples));
    } else {
      skipped.push_back(&part);
    }
    first_id = exports ? std::ssize(dataset.samples) + 1 : first_id + std::ssize(part.files);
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
  const auto read = [&](const LoadOptions& own, BoxRepair& policy) {
    return layout.format == LabelFormat::kCoco ? load_coco(layout, own, policy) : load_and_number(layout, own, policy);
  };
  if (options.masks) repair.want_masks();
  Dataset dataset = read(options, repair);
  double white = find_white(dataset);
  if (white > 0 && !options.needed.empty() && layout.parts.size() > 1) {  // all of one split may be dark
    BoxRepair as_written(BadBoxes::kKeep, /*lists_all=*/true);
    as_written.attempt([&] { white = find_white(read({.threads = options.threads}, as_written)); });
  }
  share_white(dataset, white);
  return dataset;
}

Dataset load_dataset(const fs::path& path, const LoadOptions& options) {
  BoxRepair repair(options.bad_boxes);
  if (options.names_losses) repair.name_losses();
  const Layout layout = recognise_layout(path);
  report_on(layout);
  Dataset dataset = read_layout(layout, options, repair);
  repair.report();
  if (dataset.samples.empty()) throw InputError("{}: the data set lists no images.", path.string());
  return dataset;
}

Dataset read_dataset(const fs::path& path, const ReadOptions& options) {
  LoadOptions load{
      policy_of(options.strict), threads_or_cores(options.threads), {}, options.names_losses, options.masks};
  if (!options.split) return load_dataset(path, load);
  load.needed = {*options.split};
  Dataset dataset = select(load_dataset(path, load), *options.split);
  if (!dataset.samples.empty()) return dataset;
  throw InputError("{} has no {} split.\nChoose another, or leave --split out.", path.string(),
                   split_name(*options.split));
}

std::vector<fs::path> list_label_files(const fs::path& path) {
  const Layout layout = recognise_layout(path);
  std::vector<fs::path> files;
  if (!layout.names_file.empty()) files.push_back(layout.names_file);
  for (const Part& part : layout.parts) files.insert(files.end(), part.files.begin(), part.files.end());
  return files;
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
