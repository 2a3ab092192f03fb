// The augmentations that suit photographs. They come before the others, and give a sample whose pixels are made when
// they are read.
#pragma once

#include <span>

#include "base/random.h"
#include "data/options.h"
#include "data/types.h"

namespace detr {

bool changes_photographs(const Augmentation& augmentation);

// For the end of a run, which should see images as they really are.
Augmentation calmed(Augmentation augmentation);

// A mosaic takes its other images from `companions`. All the samples must outlive the result.
Sample as_changed_photograph(const Sample& sample, std::span<const Sample* const> companions,
                             const Augmentation& augmentation, Random& random);

}  // namespace detr
