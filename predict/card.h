// The part of a model's config.json that says all that running it takes: docs/formats.md.
#pragma once

#include "data/types.h"
#include "predict/preprocessing.h"

namespace detr {

inline constexpr int kCardVersion = 2;
inline constexpr const char* kLayoutArchitecture = "layout";
inline constexpr const char* kLayoutTakesNoPicture =
    "a layout model reads the words of a PDF, and no picture.\nGive it to `detr extract --model`.";

// What a model learned from, by which it knows when to read a picture in tiles.
struct LearnedSizes {
  int picture_side = 0;              // a tile's, or that of a square as large as a picture; 0 if none of this is known
  bool in_tiles = false;             // those pictures were tiles of larger ones
  std::vector<double> object_sides;  // for each class, the root of its median share of a picture; 0 without objects
};

// `tile` is augmentation.tile.
LearnedSizes sizes_in(const Dataset& dataset, int tile);

struct Card {
  Preprocessing preprocessing;
  std::vector<Category> classes;
  bool softmax;                     // there is a last logit for "no object"; otherwise each class has its own sigmoid
  double threshold;                 // the score from which a detection counts in tables and reports
  int word_features;                // the columns that words are hashed into; 0 reads no words
  bool clips_boxes;                 // to the image
  std::vector<std::string> fields;  // of each detection: kMaskField, or a number
  double advised_threshold = 0;     // at which F1 was highest in validation; 0 if it is not known
  LearnedSizes sizes;

  // Of what `predict` reports, unless it is told another.
  [[nodiscard]] double least_score() const { return advised_threshold > 0 ? advised_threshold : 0.5; }

  // The white pixels that the model expects round a table.
  [[nodiscard]] int margin() const;

  // In pixels, what a page's text is scaled to; 0 if its size plays no part.
  [[nodiscard]] double text_height() const;

  // Whether every image is stretched to one size.
  [[nodiscard]] bool has_one_size() const;
};

// Throws unless this is a card, of a version that this program reads.
int card_version(const Settings& card);

// Of the newest version.
Card read_card(const Settings& card);
Json to_json(const Card& card);

std::vector<Category> read_classes(const Settings& card);
std::vector<std::string> read_held_out(const Settings& card);

}  // namespace detr
