#pragma once

#include <map>
#include <string>
#include <string_view>

namespace detr {

// The members of a zip archive as PyTorch writes it, uncompressed. Their names lose the one folder that holds them all.
// Together they are no larger than `bytes`.
std::map<std::string, std::string> zip_members(std::string_view bytes, const std::string& file);

}  // namespace detr
