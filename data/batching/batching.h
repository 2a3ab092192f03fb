// From a window of samples to augmented batches: one way for each kind of preprocessing. The window is
// that of all processes, and the batches are this one's share.
#pragma once

#include <deque>
#include <opencv2/core/types.hpp>
#include <span>
#include <stop_token>

#include "base/random.h"
#include "data/batching/targets.h"

namespace detr {

using Samples = std::span<const Sample* const>;

// Sorts grey images by height, and stretches those of a batch to one shape, so that nothing is padded.
std::deque<Batch> stretched_batches(Samples window, const LoaderOptions& options, Random& random,
                                    const std::stop_token& stop);

// Sorts colour images by shape, and pads those of a batch at the bottom and right.
std::deque<Batch> padded_batches(Samples window, const LoaderOptions& options, Random& random,
                                 const std::stop_token& stop);

}  // namespace detr
