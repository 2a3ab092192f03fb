#include "data/synth/fonts.h"

#include <freetype/freetype.h>

#include <algorithm>
#include <optional>

#include "base/messages.h"
#include "base/text.h"

namespace detr::synth {
namespace {

constexpr int kProportionalShare = 2;

bool is_text_font(FT_Face face) {
  return FT_IS_SCALABLE(face) && !FT_HAS_MULTIPLE_MASTERS(face) && face->family_name != nullptr &&
         face->style_name != nullptr && std::string_view(face->family_name).find("Math") == std::string_view::npos &&
         std::ranges::all_of(std::string_view("aZ09$%("), [&](char c) { return FT_Get_Char_Index(face, c) != 0; });
}

// Nothing for light, black and the other styles that tables rarely use.
std::optional<Weight> weight_of(std::string_view style) {
  if (style.empty() || style == "regular" || style == "book" || style == "roman") return Weight::kRegular;
  if (style == "bold") return Weight::kBold;
  if (style == "italic" || style == "oblique") return Weight::kItalic;
  return std::nullopt;
}

std::vector<Script> scripts_of(FT_Face face) {
  std::vector<Script> scripts;
  for (const Script script : {Script::kCapitals, Script::kGreek, Script::kCyrillic, Script::kHebrew, Script::kArabic,
                              Script::kHan, Script::kHangul}) {
    if (FT_Get_Char_Index(face, alphabet_of(script).first) != 0) scripts.push_back(script);
  }
  return scripts;
}

}  // namespace

std::vector<Family> find_families(const fs::path& folder) {
  constexpr std::string_view kCondensed = "condensed";
  std::map<std::string, Family> by_name;
  std::map<std::string, bool> monospaced;
  for (const fs::path& file : list_tree(folder)) {
    if (extension_of(file) != ".ttf" && extension_of(file) != ".otf") continue;
    const auto face = open_face(file);
    if (!face || !is_text_font(face.get())) continue;
    std::string name = face->family_name;
    std::string style = lower_case(face->style_name);
    if (style.starts_with(kCondensed)) {
      name += kCondensed;
      style.erase(0, kCondensed.size());
    }
    if (const std::optional<Weight> weight = weight_of(trimmed(style))) {
      by_name[name].files.at(static_cast<int>(*weight)) = file;
      if (*weight == Weight::kRegular) by_name[name].scripts = scripts_of(face.get());
      monospaced[name] = FT_IS_FIXED_WIDTH(face);
    }
  }
  std::vector<Family> families;
  for (auto& [name, family] : by_name) {
    if (family.files[0].empty()) continue;
    std::ranges::replace(family.files, fs::path(), family.files[0]);
    families.insert(families.end(), monospaced[name] ? 1 : kProportionalShare, family);
  }
  if (families.empty()) {
    throw InputError(
        "{}: found no regular TrueType or OpenType font with Latin letters.\nName a folder of fonts with --fonts.",
        folder.string());
  }
  return families;
}

}  // namespace detr::synth
