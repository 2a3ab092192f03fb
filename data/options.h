// How images are brought to the model. docs/configuration.md describes each setting.
#pragma once

#include <array>
#include <cstdint>
#include <variant>
#include <vector>

namespace detr {

// Both sides of an input that is scaled by its text are multiples of this.
inline constexpr int kInputStep = 16;

// For documents: grey, and scaled by the size of the text.
struct TextScaling {
  double text_height;  // the page is first scaled so that its text is this high; 0 takes it as it is
  double x_scale, y_scale;
  int min_width, max_width, min_height, max_height;
  int margin = 30;  // as in Resizing
};

enum class Filter : uint8_t { kBilinear, kBicubic };

// Where the long side's limit decides a size, the original code and transformers can be a pixel apart.
enum class Rounding : uint8_t { kOriginal, kTransformers };

// In colour: DETR's, scaled to a size without stretching, or RT-DETR's.
struct Resizing {
  int short_side;  // 0: the long side alone decides
  int long_side;   // with a short side, only a limit
  Filter filter;
  Rounding rounding = Rounding::kOriginal;
  int margin = 0;                     // the white pixels that the model expects round a table
  int height = 0, width = 0;          // if above 0, the input's size. With no long side, every image is stretched to it
  int max_height = 0, max_width = 0;  // if above 0, the image is fitted into these, and the two sides do not decide

  // Whether the resized image is padded to the input's size, below and to the right.
  [[nodiscard]] bool pads() const { return height > 0 && long_side > 0; }
};

using Preprocessing = std::variant<TextScaling, Resizing>;

// Random changes to training images, with either preprocessing. The defaults change nothing. Images that are
// stretched to one size are scaled a batch at a time, and others each alone.
struct Augmentation {
  double crop_margins = 0;  // the share of images whose margins are cut at random
  double tight_crop = 0;    // the share cut to within a few pixels of their objects
  double min_y_stretch = 1, max_y_stretch = 1;
  double contrast = 0;      // ink is scaled by up to this much either way
  double drop_words = 0;    // the share of images that are shown without their words
  double x_stretch = 0;     // the width is scaled by up to this much either way
  double warp_columns = 0;  // and so is each gap between two columns' centres
  double shuffle_rows = 0;  // the share of tables whose plain rows change places
  double pad = 0;           // the share of images that get a white margin
  double scan = 0;          // the share that are made to look scanned

  double flip = 0;                                              // the share of images that are mirrored
  double object_crop = 0;                                       // the share cut to near their objects...
  std::vector<std::array<int, 2>> object_margins = {{10, 10}};  // ...within one of these (x, y) margins
  double edge_crop = 0;                                         // the others lose up to this share at each edge
  double zoom_crop = 0;                                         // the share of which only a part is shown
  double min_scale = 1, max_scale = 1;                          // of both sides alike
  double erase = 0;                                             // the chance of each of two patches of noise

  // For photographs. Each is a share of the images.
  double colour = 0;         // with another hue, saturation, contrast and brightness
  double zoom_out = 0;       // laid on a black canvas up to four times as large
  double iou_crop = 0;       // cut to a part that holds an object
  double mosaic = 0;         // joined with three others, in place of those two
  double calm_fraction = 0;  // the last part of the run, which goes without these four and without scaling

  int tile = 0;    // if above 0, a larger image is first cut to a square of so many pixels
  int echoes = 1;  // how often each batch is shown
};

}  // namespace detr
