// What lies behind the public classes, for the library's own use.
#pragma once

#include "detr/detr.h"

namespace detr {

struct Internals {
  static const Recipe& of(const Config& config) { return *config.recipe_; }
  static const Model& of(const Detector& detector) { return *detector.model_; }
};

class Page;
class PagedFile;

// Counted from 1. Throws, naming the file, if it has no such page.
std::unique_ptr<Page> page_of(const PagedFile& file, const std::string& name, int page);

}  // namespace detr
