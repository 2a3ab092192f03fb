// How images are brought to the model. docs/configuration.md describes each setting.
#pragma once

namespace detr {

// Both sides of a model's input are multiples of this.
inline constexpr int kInputStep = 16;

struct Preprocessing {
  double text_height;  // the page is first scaled so that its text is this high; 0 takes it as it is
  double x_scale, y_scale;
  int min_width, max_width, min_height, max_height;
};

struct Augmentation {
  double crop_margins;  // the share of images whose margins are cut at random
  double tight_crop;    // the share cut to within a few pixels of their objects
  double min_y_stretch, max_y_stretch;
  double contrast;    // ink is scaled by up to this much either way
  double drop_words;  // the share of images that are shown without their words
};

}  // namespace detr
