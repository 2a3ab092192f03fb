// A page's result on its way from a worker. Both ends are one program, so the bytes have no version.
#pragma once

#include "tables/extraction.h"

namespace detr {

struct ReadPage {
  PageResult result;
  std::vector<Word> words;  // all of the page's
};

std::string page_to_bytes(const ReadPage& page);
ReadPage page_from_bytes(const std::string& bytes);

}  // namespace detr
