#pragma once

#include <map>
#include <string>
#include <string_view>

namespace detr {

// The members of a zip archive as PyTorch writes it, uncompressed, as views of `bytes`. Their names lose the one
// folder that holds them all.
std::map<std::string_view, std::string_view> zip_members(std::string_view bytes, const std::string& file);

}  // namespace detr
