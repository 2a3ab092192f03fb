// Public API: the plain values that the rest passes about. Later releases may add members at the end.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace detr {

// An image's or a category's id, as the user's file has it.
using Id = std::variant<int64_t, std::string>;

// In pixels, from the top left corner.
struct Box {
  double x, y, w, h;
};

struct Point {
  double x, y;
};

using Polygon = std::vector<Point>;

// Which pixels of an image are an object's: those of its polygons if it has any, or else those of its runs. masks.h
// works with it.
struct Mask {
  int width = 0, height = 0;  // of the image
  std::vector<Polygon> polygons;
  std::string counts;  // COCO's compressed RLE
};

// Clockwise, from the x axis.
struct Angle {
  double radians;
};

// What an object has beside its box and class. The kind says how it follows a crop, a flip or a mosaic: placement.h.
using Field = std::variant<double, Angle, std::vector<Point>, Mask>;
using Fields = std::vector<std::pair<std::string, Field>>;

inline constexpr const char* kMaskField = "mask";

// Null unless there is one of that name and kind.
template <typename Kind>
const Kind* find_field(const Fields& fields, std::string_view name) {
  for (const auto& [own_name, field] : fields) {
    if (own_name == name) return std::get_if<Kind>(&field);
  }
  return nullptr;
}

inline const Mask* find_mask(const Fields& fields) { return find_field<Mask>(fields, kMaskField); }

struct Category {
  Id id;
  std::string name;
};

struct Object {
  Box box;
  double area;   // COCO's, which is the mask's where there is one; 0 stands for the box's
  int category;  // index into Dataset::categories
  bool crowd = false;
  Fields fields;
};

enum class Split : uint8_t { kNone, kTrain, kVal, kTest };

class ImageSource;

struct Sample {
  Id id;
  std::string name;  // the image's file name, as annotated
  std::string path;  // where it was found; empty if it was not
  int width = 0, height = 0;
  Split split = Split::kNone;
  std::vector<Object> objects;
  std::shared_ptr<const ImageSource> source;  // gives the pixels, if they are not a file's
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
  Fields fields;
};

// For Predictor::with_tiles, beside a number of pixels.
inline constexpr int kAutoTiles = -1, kNoTiles = 0;
inline constexpr int kSmallestTile = 32;

struct Word {
  Box box;  // in the image's pixels
  std::string text;
  std::optional<std::array<double, 3>> order;  // its block, line and place in the reading order, if its file says
  std::optional<double> confidence;            // from 0 to 1, if it was read by this library's OCR
};

// The words of each image of a batch, as a network takes them. With max_words 0 there are none.
struct WordBatch {
  int64_t max_words = 0;
  std::vector<float> corners;  // [size, max_words, 4]: (x0, y0, x1, y1) in 0..1; 0 in the padding
  // The features of [size * max_words] words, as the entries of a sparse matrix.
  std::vector<int64_t> rows, columns;
  std::vector<float> values;

  bool operator==(const WordBatch&) const = default;
};

// "train", "val" or "test", and "all" for kNone.
std::string_view split_name(Split split);

// "train", "val" or "test". Also knows "valid", "val2017" and the like.
std::optional<Split> parse_split(std::string_view word);

bool has_split(const Dataset& dataset, Split split);

// Only the samples of that split.
Dataset select(Dataset dataset, Split split);

// Gives new ids to images that share one, sparing those of the validation split, then the test split.
void make_image_ids_unique(Dataset& dataset);

// As JSON writes it.
std::string to_json_text(const Id& id);

}  // namespace detr
