// Reads Python's pickles as data. A call is written down and never made, and only those that checkpoints are
// known to hold are accepted at all.
#pragma once

#include <deque>
#include <vector>

#include "base/byte_reader.h"

namespace detr {

struct Pickled {
  enum class Kind : uint8_t { kOther, kInteger, kText, kSequence, kDictionary, kName, kCall, kReference };

  Kind kind = Kind::kOther;
  int64_t integer = 0;
  std::string_view text, module;  // a name has both, and a call those of what it calls
  // A sequence's items; a dictionary's keys and values in turn; a call's arguments; a reference's parts.
  std::vector<const Pickled*> items;
  const Pickled* state = nullptr;  // an object's attributes

  // The value of a dictionary under `key`, or null.
  [[nodiscard]] const Pickled* find(std::string_view key) const;
};

// Values point at each other, perhaps in circles, and into the reader's bytes. `values` owns them.
const Pickled& unpickle(ByteReader& reader, std::deque<Pickled>& values);

}  // namespace detr
