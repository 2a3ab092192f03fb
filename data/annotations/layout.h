// Recognises how a data set is laid out, without reading its annotations.
#pragma once

#include <map>

#include "data/annotations/coco.h"
#include "data/annotations/label_formats.h"

namespace detr {

// The annotation files of one split.
struct Part {
  Split split;
  std::vector<fs::path> files;  // one for each image, or one for them all
  ImagePlaces images;
  std::vector<std::string> pictures;  // YOLO's: each file's image, or empty if it has none
  fs::path folder;                    // of the files; one in a subfolder has its image in a like subfolder
};

struct Layout {
  LabelFormat format;
  std::vector<Part> parts;
  // YOLO's, if it has any.
  std::vector<std::string> class_names;
  fs::path names_file;
  size_t key_point_numbers = 0;  // that follow each box

  std::vector<std::string> notes, warnings;
  std::map<fs::path, std::string> left_out;  // files of labels, and YOLO's images, each with the reason
};

// The folders named for splits, such as train/ and valid/.
std::multimap<Split, fs::path> split_folders(const fs::path& root);

// Throws, saying what was looked for and what was found, if `path` holds no data set.
Layout recognise_layout(const fs::path& path);

// "3 label files are left out: REASON.", and the first few.
std::string describe_left_out(std::string_view kind, std::string_view reason, const std::vector<fs::path>& files);

// Prints the layout's notes and warnings, and what it leaves out.
void report_on(const Layout& layout);

}  // namespace detr
