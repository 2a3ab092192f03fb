// PASCAL VOC: one XML file an image, as PubTables-1M and labelImg write it.
#pragma once

#include "data/annotations/layout.h"

namespace detr {

// The files' samples in order, with no ids or splits, and the classes that they name, whose ids are their names.
Dataset read_voc(const Part& part, BoxRepair& repair, int threads);

// One image's file. Boxes are rounded to a hundredth of a pixel.
std::string voc_text(const Sample& sample, const std::vector<Category>& categories);

// Sorts the classes and gives them ids from 0: Table Transformer's for its classes, else in order of name.
void number_voc_classes(Dataset& dataset);

// True if more classes could not change the ids of these.
bool voc_ids_are_settled(const std::vector<Category>& categories);

}  // namespace detr
