#pragma once

#include <string_view>

namespace detr {

// PDFium draws as much of a damaged stream as it can decode, and says nothing. `copy` is one page, as PDFium saves it.
// This tells whether any compressed stream that the page draws with fails its checksum.
bool has_damaged_stream(std::string_view copy);

}  // namespace detr
