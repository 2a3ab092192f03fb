// Accounts for every image and every file of labels in a data set's folder.
#pragma once

#include "data/annotations/layout.h"
#include "data/data.h"

namespace detr {

// Fills in the accounts of `checked`, whose samples `layout` gave, and warns of what is left out. If `path` is a file,
// only the folders of its own images are looked through.
void account_for_files(const fs::path& path, const Layout& layout, CheckedDataset& checked);

}  // namespace detr
