#pragma once

#include "tables/page/letters.h"

namespace detr {

// Puts raised and lowered text beside what it belongs to, as Unicode's own letters for it: 97², H₂O. Where there are
// none it follows a ^ or a _.
std::vector<Letter> with_raised_text_marked(std::vector<Letter> letters);

}  // namespace detr
