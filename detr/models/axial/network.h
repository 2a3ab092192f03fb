#pragma once

#include "detr/models/axial/options.h"
#include "detr/network.h"

namespace detr {

// Its sets are the auxiliary proposals, the decoder's layers, and any cells.
std::shared_ptr<Network> make_axial_network(const AxialOptions& options, int64_t classes);

// The decoder's extras, [L, B, 2, Q, N]: the logits of each box's two edges over N evenly spaced positions.
inline constexpr const char* kXEdges = "x_edges";
inline constexpr const char* kYEdges = "y_edges";

// The cells' extras. [B, rows, columns, 2]: the logits of joining the cell to the right, and the one below.
inline constexpr const char* kLinks = "links";
// [B, columns] and [B, rows]
inline constexpr const char* kColumnCentres = "column_centres";
inline constexpr const char* kRowCentres = "row_centres";

}  // namespace detr
