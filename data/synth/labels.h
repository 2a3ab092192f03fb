#pragma once

#include "data/synth/typeset.h"

namespace detr::synth {

enum TableClass : uint8_t { kTable, kColumn, kRow, kColumnHeader, kProjectedRowHeader, kSpanningCell };

struct Label {
  TableClass kind;  // index into kTableClasses
  cv::Rect2d box;
};

// As PubTables-1M has them: the table is tight round its text, and rows and columns meet halfway between
// theirs, wherever the rulings are. The table comes first.
std::vector<Label> label_table(const Content& content, const Typeset& typeset);

}  // namespace detr::synth
