// The last stage of the axial model: a query for each cell of the grid that the decoder found.
#pragma once

#include "detr/models/axial/decoder.h"
#include "detr/models/axial/network.h"

namespace detr {

class AxialCells : public torch::nn::Module {
 public:
  // Each cell proposes the box that begins at it, and runs over the cells that are linked to it.
  virtual Predictions forward(const Queries& lines, const Encoding& encoding, bool fixed_shapes) = 0;
};

std::shared_ptr<AxialCells> make_axial_cells(const AxialOptions& options, int64_t classes);

}  // namespace detr
