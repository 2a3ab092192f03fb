// What the layouts with one file of labels for each image share.
#pragma once

#include <unordered_map>

#include "data/annotations/box_repair.h"
#include "data/annotations/image_finder.h"
#include "data/annotations/layout.h"

namespace detr {

// Numbers classes as their names first appear. A class's id is its name.
class ClassIndex {
 public:
  int index_of(std::string_view name);
  [[nodiscard]] const std::vector<Category>& categories() const { return categories_; }

 private:
  std::vector<Category> categories_;
  std::unordered_map<std::string, int> by_key_;
};

// Adds the object, if its box passes. `place` names it.
void add_object(Sample& sample, std::string_view label, const Box& box, BoxRepair& repair, ClassIndex& classes,
                const std::function<std::string()>& place, const ReadMask& read_mask = {});

// Sets the path and name of the image of `file`, which lies in or below `folder` and names `written`.
void locate_image_of(const fs::path& file, const fs::path& folder, const std::string& written,
                     const ImageFinder& finder, Sample& sample);

// The samples that read(i, ...) gives for each i below `count`, in order, with the classes that they name.
Dataset read_each_file(size_t count, BoxRepair& repair, int threads,
                       const std::function<Sample(size_t, BoxRepair&, ClassIndex&)>& read);

// The same for files that each lead to their own image.
using ImageLabelsReader = Sample (*)(const fs::path& file, const fs::path& folder, const ImageFinder&, BoxRepair&,
                                     ClassIndex&);
Dataset read_labels_of_each_image(const Part& part, BoxRepair& repair, int threads, ImageLabelsReader read);

}  // namespace detr
