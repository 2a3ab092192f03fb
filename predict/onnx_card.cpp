#include "predict/onnx_card.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/messages.h"

namespace detr {
namespace {

// The fields of a Protocol Buffers message, in turn.
class MessageFields {
 public:
  MessageFields(std::string_view bytes, const std::string& source) : rest_(bytes), source_(source) {}

  [[nodiscard]] bool has_more() const { return !rest_.empty(); }

  // Its number, and its bytes if it is a text or a message. A model's own fields are those, or whole numbers.
  std::pair<uint64_t, std::string_view> next() {
    const uint64_t key = varint();
    const uint64_t size = varint();
    if (key % 8 == 0) return {key / 8, {}};
    if (key % 8 != 2) refuse();
    return {key / 8, take(size)};
  }

 private:
  [[noreturn]] void refuse() const {
    throw InputError("{}: expected an ONNX model, and this is none, or only a part of one.\nCopy or export it again.",
                     source_);
  }

  std::string_view take(uint64_t size) {
    if (size > rest_.size()) refuse();
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  uint64_t varint() {
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(take(1)[0]);
      number |= (byte & 0x7FU) << shift;
      if (byte < 0x80) return number;
    }
    refuse();
  }

  std::string_view rest_;
  const std::string& source_;
};

// Format 1 leaves these to the architecture, of which only the axial one is grey.
void add_what_format_1_implies(Json& card) {
  const bool axial = card["architecture"] == "axial";
  card.update({{"scaling", axial ? "text" : "size"},
               {"word_features", 0},
               {"threshold", axial ? 0.4 : 0.5},
               {"clips_boxes", axial},
               {"held_out_from", Json::array()},
               {"trained_on", ""}});
}

std::array<float, 3> by_channel(const Settings& preprocessing, const std::string& key, size_t channels) {
  const Json& given = preprocessing.value(key);
  if (!given.is_array() || given.size() != channels || !std::ranges::all_of(given, &Json::is_number))
    preprocessing.refuse(key, fmt::format("a list of {} numbers", channels));
  std::array<float, 3> numbers{};
  std::ranges::transform(given, numbers.begin(), [](const Json& number) { return number.get<float>(); });
  return numbers;
}

std::string bytes_of_hex(const Settings& card, const std::string& key) {
  const std::string digits = card.text(key);
  std::string bytes;
  for (size_t i = 0; i + 1 < digits.size(); i += 2) {
    uint8_t byte = 0;
    if (std::from_chars(&digits[i], &digits[i + 2], byte, 16).ptr != &digits[i + 2])
      card.refuse(key, "hexadecimal digits");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

size_t channels_of(const Card& card) { return std::holds_alternative<TextScaling>(card.preprocessing) ? 1 : 3; }

}  // namespace

OnnxMetadata metadata_of(std::string_view onnx, const std::string& source) {
  constexpr uint64_t kMetadata = 14;
  OnnxMetadata metadata;
  for (MessageFields model(onnx, source); model.has_more();) {
    const auto [field, bytes] = model.next();
    if (field != kMetadata) continue;
    std::map<uint64_t, std::string> entry;
    for (MessageFields parts(bytes, source); parts.has_more();) entry.emplace(parts.next());
    metadata[entry[1]] = entry[2];
  }
  return metadata;
}

OnnxCard read_onnx_card(const OnnxMetadata& metadata, const std::string& source) {
  if (!metadata.contains("format_version") || !metadata.contains("classes")) {
    throw InputError(
        "{}: expected an ONNX model whose metadata has its classes and preprocessing, and this has none.\nMake it with "
        "`detr export --to onnx`.",
        source);
  }
  Json json = Json::object();
  for (const auto& [key, text] : metadata) {
    if (Json::accept(text)) json[key] = Json::parse(text);  // other tools add entries of their own
  }
  if (card_version({json, source}) == 1) add_what_format_1_implies(json);
  const Settings settings(json, source);
  OnnxCard card{read_card(settings), settings.text("architecture")};
  card.clips_boxes = settings.flag("clips_boxes");
  const Settings preprocessing = settings.section("preprocessing");
  card.pixels = {by_channel(preprocessing, "mean", channels_of(card)),
                 by_channel(preprocessing, "deviation", channels_of(card))};
  card.held_out_from = read_held_out(settings);
  card.trained_on = bytes_of_hex(settings, "trained_on");
  if (card.architecture == kLayoutArchitecture) card.encoded_width = settings.integer("encoded_width", 1, 1 << 16);
  return card;
}

OnnxMetadata to_metadata(const OnnxCard& card) {
  std::string digits;
  for (const char byte : card.trained_on) digits += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  const auto listed = [&](const std::array<float, 3>& numbers) {
    Json list = Json::array();
    for (size_t i = 0; i < channels_of(card); ++i) list.push_back(Json::parse(fmt::format("{:.6g}", numbers.at(i))));
    return list;
  };
  Json json = to_json(card);
  json["preprocessing"].update({{"channels", channels_of(card) == 1 ? "grey" : "RGB"},
                                {"mean", listed(card.pixels.mean)},
                                {"deviation", listed(card.pixels.deviation)}});
  json.update({{"architecture", card.architecture},
               {"clips_boxes", card.clips_boxes},
               {"held_out_from", card.held_out_from},
               {"trained_on", digits}});
  if (card.encoded_width > 0) json["encoded_width"] = card.encoded_width;
  OnnxMetadata metadata;
  for (const auto& [key, value] : json.items()) metadata[key] = json_text(value);
  return metadata;
}

}  // namespace detr
