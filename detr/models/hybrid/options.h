// The settings that RT-DETR and D-FINE share. docs/configuration.md describes each key.
#pragma once

#include "detr/architecture.h"
#include "detr/models/layers/dropout.h"

namespace detr {

struct DenoisingOptions {
  int queries;  // about so many noisy copies of the targets, and as many that are to be refused
  double label_noise, box_noise;
};

struct DecoderOptions {
  int width, heads, layers, feed_forward;
  std::vector<int64_t> points;  // for each level
  double offset_scale = 0.5;
  bool discrete = false;  // the nearest token is taken, and not four
  Dropout attention_dropout, feed_forward_dropout;
  int sampling_heads = heads;
  bool sliced = false;  // as in Perceptron
};

struct HybridOptions {
  bool freeze_norms, normalise_pixels;
  int encoder_width, encoder_heads, encoder_layers, encoder_feed_forward;
  double expansion;
  DecoderOptions decoder;
  int queries;
  DenoisingOptions denoising;
};

HybridOptions read_hybrid_options(const Settings& model);

// Of `fewest` to `most` whole numbers, each from 1 to `largest`.
std::vector<int64_t> read_sizes(const Settings& settings, const std::string& key, size_t fewest, size_t most,
                                int largest);

// `pretrained` is the published model to suggest.
Traits hybrid_traits(const HybridOptions& options, const std::string& pretrained);

// For --init: throws if the models differ in what leaves their tensors' shapes as they are.
void require_same_hybrid(const Settings& stored, const Settings& wanted);

}  // namespace detr
