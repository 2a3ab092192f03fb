// The labelling tools' own formats. Each reader gives what read_voc does, and takes the box round any shape with an
// area, and the mask of one that is no rectangle.
#pragma once

#include "data/annotations/layout.h"

namespace detr {

// "CVAT for images": one XML file. A sample's split is its subset's.
Dataset read_cvat(const Part& part, BoxRepair& repair);

// One JSON file for each image.
Dataset read_labelme(const Part& part, BoxRepair& repair, int threads);

// The JSON or JSON-MIN export. Tasks that nobody has labelled are left out.
Dataset read_label_studio(const Part& part, BoxRepair& repair);

}  // namespace detr
