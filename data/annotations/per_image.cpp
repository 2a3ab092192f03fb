#include "data/annotations/per_image.h"

#include "base/parallel.h"
#include "base/text.h"
#include "data/images/image.h"

namespace detr {
namespace {

constexpr size_t kFilesPerTask = 128;

// With so few, comparing names as written is quicker than making a key.
constexpr size_t kFewClasses = 16;

}  // namespace

int ClassIndex::index_of(std::string_view name) {
  for (size_t i = 0; i < std::min(categories_.size(), kFewClasses); ++i) {
    if (categories_[i].name == name) return static_cast<int>(i);
  }
  const auto [entry, added] = by_key_.try_emplace(name_key(name), static_cast<int>(categories_.size()));
  if (added) categories_.push_back({std::string(name), std::string(name)});
  return entry->second;
}

void add_object(Sample& sample, std::string_view label, const Box& box, BoxRepair& repair, ClassIndex& classes,
                const std::function<std::string()>& place, const ReadMask& read_mask) {
  require_room_for_object(sample, place);
  if (trimmed(label).empty()) throw InputError("{} has no label.\nGive it its class.", place());
  const int category = classes.index_of(trimmed(label));
  if (const auto kept = repair.check(box, sample, place))
    repair.add_mask(sample.objects.emplace_back(Object{*kept, kept->w * kept->h, category}), read_mask, place);
}

// Renamed files keep a stale name inside, so an image with the file's own stem comes first.
void locate_image_of(const fs::path& file, const fs::path& folder, const std::string& written,
                     const ImageFinder& finder, Sample& sample) {
  const std::string extension = is_image_name(written) ? fs::path(written).extension().string() : "";
  const std::string below = file.native().substr((folder / "").native().size());
  const std::string twin = below.substr(0, below.rfind('.')) + extension;
  sample.path = extension.empty() ? finder.anywhere(twin) : finder.find(twin);
  if (sample.path.empty() && !written.empty()) sample.path = finder.anywhere(written);
  sample.name = base_name(sample.path.empty() ? written : sample.path);
  if (sample.name.empty()) sample.name = twin + ".jpg";
}

Dataset read_each_file(size_t count, BoxRepair& repair, int threads,
                       const std::function<Sample(size_t, BoxRepair&, ClassIndex&)>& read) {
  const size_t tasks = (count + kFilesPerTask - 1) / kFilesPerTask;
  std::vector<Dataset> parts(tasks);
  std::vector<BoxRepair> repairs(tasks, repair.fresh());
  parallel_each(tasks, threads, [&](size_t task) {
    ClassIndex classes;
    for (size_t i = task * kFilesPerTask; i < std::min(count, (task + 1) * kFilesPerTask); ++i) {
      repairs[task].attempt([&] {
        parts[task].samples.push_back(read(i, repairs[task], classes));
        parts[task].samples.back().objects.shrink_to_fit();
      });
    }
    parts[task].categories = classes.categories();
  });
  Dataset dataset;
  dataset.samples.reserve(count);
  for (size_t task = 0; task < tasks; ++task) {
    append(dataset, std::move(parts[task]));
    repair.add(repairs[task]);
  }
  return dataset;
}

Dataset read_labels_of_each_image(const Part& part, BoxRepair& repair, int threads, ImageLabelsReader read) {
  const ImageFinder finder(part.images.folders, part.images.root);
  return read_each_file(part.files.size(), repair, threads, [&](size_t i, BoxRepair& own, ClassIndex& classes) {
    return read(part.files[i], part.folder, finder, own, classes);
  });
}

}  // namespace detr
