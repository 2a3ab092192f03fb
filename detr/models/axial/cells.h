// The last stage of the axial model: a query for each cell of the grid that the decoder found.
#pragma once

#include "detr/models/axial/decoder.h"
#include "detr/models/axial/network.h"

namespace detr {

// Each cell proposes the box that begins at it, and runs over the cells that are linked to it.
using AxialCells = std::function<Predictions(const LineQueries& lines, const Encoding& encoding, bool fixed_shapes)>;

AxialCells make_axial_cells(Scope scope, const AxialOptions& options, int64_t classes);

}  // namespace detr
