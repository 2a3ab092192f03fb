#pragma once

#include "data/data.h"
#include "tools/common.h"

namespace detr::cli {

inline const std::map<std::string, DatasetFormat> kDatasetFormats = {
    {"coco", DatasetFormat::kCoco}, {"yolo", DatasetFormat::kYolo}, {"voc", DatasetFormat::kVoc}};

inline CLI::Option* add_format_option(CLI::App& command, std::string& format, const std::string& description) {
  return command.add_option("--to", format, description)->check(CLI::IsMember({"coco", "yolo", "voc"}));
}

}  // namespace detr::cli
