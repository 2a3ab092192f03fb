// Joining, splitting and searching data sets.
#pragma once

#include <string_view>

#include "data/types.h"

namespace detr {

// Table Transformer's classes. Their places here are their ids.
inline constexpr std::array<std::string_view, 6> kTableClasses = {
    "table", "table column", "table row", "table column header", "table projected row header", "table spanning cell"};

// The index of the category with `wanted`'s name, or -1. Of several, one that also has its id is chosen.
int find_category(const std::vector<Category>& categories, const Category& wanted);

// Throws, naming `owner`, if that is more classes than a data set may have.
void require_few_classes(size_t count, const std::string& owner);

// Adds `other` to `dataset`. Categories are joined by name; a new one whose id is taken gets a free id.
void append(Dataset& dataset, Dataset other);

// Makes a tenth of the training or unsplit images, chosen by a hash of their names, the validation split.
void hold_out_validation(Dataset& dataset);

// Identifies a data set by its images' names, wherever it lies.
std::string fingerprint(const Dataset& dataset);

}  // namespace detr
