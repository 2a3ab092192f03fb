// The pages that a layout model learns from, in an order that follows from the seed alone.
#pragma once

#include "data/types.h"
#include "predict/page_graph.h"

namespace detr {

// The pages from `first` up to `end`, counted over all epochs.
GraphLesson lesson_of_pages(const Dataset& pages, uint64_t seed, int64_t first, int64_t end);

}  // namespace detr
