// A labelled data set in memory, whatever files it came from. Images stay on disk.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace detr {

// An image's or a category's id, as the user's file has it.
using Id = std::variant<int64_t, std::string>;

// As JSON writes it.
std::string to_json_text(const Id& id);

// In pixels, from the top left corner.
struct Box {
  double x, y, w, h;
};

struct Category {
  Id id;
  std::string name;
};

struct Object {
  Box box;
  double area;   // COCO's, which is the mask's where there is one
  int category;  // index into Dataset::categories
  bool crowd = false;
};

enum class Split : uint8_t { kNone, kTrain, kVal, kTest };

std::string_view split_name(Split split);

// Also knows "valid", "val2017" and the like.
std::optional<Split> parse_split(std::string_view word);

struct Sample {
  Id id;
  std::string name;  // the image's file name, as annotated
  std::string path;  // where it was found; empty if it was not
  int width = 0, height = 0;
  Split split = Split::kNone;
  std::vector<Object> objects;
};

struct Dataset {
  std::vector<Category> categories;
  std::vector<Sample> samples;
};

struct Detection {
  Box box;
  double score;
  int category;  // index into the categories of the model or data set that it belongs to
  int image;     // index into Dataset::samples
};

// Table Transformer's classes. Their places here are their ids.
inline constexpr std::array<std::string_view, 6> kTableClasses = {
    "table", "table column", "table row", "table column header", "table projected row header", "table spanning cell"};

// The index of the category with `wanted`'s name, or -1. Of several, one that also has its id is chosen.
int find_category(const std::vector<Category>& categories, const Category& wanted);

// Throws, naming `owner`, if that is more classes than a data set may have.
void require_few_classes(size_t count, const std::string& owner);

// Adds `other` to `dataset`. Categories are joined by name; a new one whose id is taken gets a free id.
void append(Dataset& dataset, Dataset other);

// Gives new ids to images that share one, sparing those of the validation split, then the test split.
void make_image_ids_unique(Dataset& dataset);

bool has_split(const Dataset& dataset, Split split);
Dataset select(Dataset dataset, Split split);

// Makes a tenth of the training or unsplit images, chosen by a hash of their names, the validation split.
void hold_out_validation(Dataset& dataset);

// Identifies a data set by its images' names, wherever it lies.
std::string fingerprint(const Dataset& dataset);

}  // namespace detr
