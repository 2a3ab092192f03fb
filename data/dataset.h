// Joining, splitting and searching data sets.
#pragma once

#include <string_view>

#include "data/types.h"

namespace detr {

// Table Transformer's classes. Their places here are their ids.
inline constexpr std::array<std::string_view, 6> kTableClasses = {
    "table", "table column", "table row", "table column header", "table projected row header", "table spanning cell"};

// Of a detection whose size is not its box's. pycocotools takes the mask's only if a result has no box.
inline constexpr const char* kAreaField = "area";

// For each of `wanted`, the index of the category of `among` with its name, or -1. Namesakes go to their own ids. A
// class without any avoids one that no object has, or else that of id 0, which is Roboflow's placeholder.
std::vector<int> match_categories(const std::vector<Category>& wanted, const Dataset& among);

// The same for one.
int find_category(const std::vector<Category>& categories, const Category& wanted);

// Throws, naming `owner`, if that is more classes than a data set may have.
void require_few_classes(size_t count, const std::string& owner);

// Adds `other` to `dataset`. Categories are joined by name; a new one whose id is taken gets a free id.
void append(Dataset& dataset, Dataset other);

// Makes a tenth of the training or unsplit images, chosen by a hash of their names, the validation split.
void hold_out_validation(Dataset& dataset);

// Crowd regions do not count.
bool has_objects(const Dataset& dataset);

// Identifies a data set by its images' names, wherever it lies.
std::string fingerprint(const Dataset& dataset);

}  // namespace detr
