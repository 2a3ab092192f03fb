// An ONNX file's metadata, which says all that running the model takes: docs/formats.md.
#pragma once

#include <array>
#include <map>

#include "predict/card.h"

namespace detr {

using OnnxMetadata = std::map<std::string, std::string>;

// pixel_values are (bytes / 255 - mean) / deviation. A grey image has only the first of each.
struct PixelScale {
  std::array<float, 3> mean, deviation;
};

struct OnnxCard : Card {
  std::string architecture;
  PixelScale pixels{};
  std::vector<std::string> held_out_from;
  std::string trained_on;  // the bytes of a model folder's trained_on.bin
  int encoded_width = 0;   // of a layout model's nodes
};

// Of any ONNX file. `source` names it in errors.
OnnxMetadata metadata_of(std::string_view onnx, const std::string& source);

OnnxCard read_onnx_card(const OnnxMetadata& metadata, const std::string& source);
OnnxMetadata to_metadata(const OnnxCard& card);

}  // namespace detr
