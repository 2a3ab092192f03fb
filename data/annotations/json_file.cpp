#include "data/annotations/json_file.h"

#include <array>
#include <cmath>

#include "base/messages.h"
#include "base/text.h"
#include "data/limits.h"

namespace detr {
namespace {

using simdjson::dom::element;

template <typename T>
std::optional<T> as(const std::optional<element>& value) {
  T result{};
  if (!value || value->get(result) != simdjson::SUCCESS) return std::nullopt;
  return result;
}

std::optional<double> as_number(const std::optional<element>& value) {
  return value ? number_of(*value) : std::nullopt;
}

}  // namespace

JsonFile::JsonFile(const fs::path& path, size_t most_bytes) : name_(path.string()) {
  parse(read_text(path, most_bytes));
}

JsonFile::JsonFile(std::string name, const std::string& text) : name_(std::move(name)) { parse(text); }

void JsonFile::parse(const std::string& text) {
  const simdjson::error_code error = parser_.parse(text).get(root_);
  if (error == simdjson::SUCCESS) return;
  if (error == simdjson::MEMALLOC) throw InputError("{}: there is not enough memory to read this file.", name_);
  // The fast parser does not say where.
  const std::string fault = json_syntax_fault(text);
  if (fault.empty()) throw InputError("{}: cannot read this JSON: {}", name_, simdjson::error_message(error));
  throw InputError("{}:{}.\nFix the file or save it again.", name_, fault);
}

JsonEntry::JsonEntry(const JsonFile& file, std::string_view list, size_t index, element element)
    : file_(&file), list_(list), index_(index) {
  if (element.get(object_) != simdjson::SUCCESS) {
    throw InputError("{}: {}[{}]: expected an object, found {}.", file.name(), list, index,
                     excerpt(simdjson::minify(element)));
  }
}

std::optional<element> JsonEntry::find(std::string_view key) const {
  element value;
  if (object_[key].get(value) != simdjson::SUCCESS || value.is_null()) return std::nullopt;
  return value;
}

double JsonEntry::number(std::string_view key) const {
  const std::optional<double> value = as_number(find(key));
  if (!value) refuse(key, "a number");
  return *value;
}

bool JsonEntry::flag(std::string_view key) const {
  const std::optional<element> value = find(key);
  if (!value) return false;
  const std::optional<bool> truth = as<bool>(value);
  return truth ? *truth : number(key) != 0;
}

std::string JsonEntry::text(std::string_view key) const {
  const std::optional<element> value = find(key);
  if (const auto text = as<std::string_view>(value)) return std::string(*text);
  if (!value || !value->is_number()) refuse(key, "a string");
  return simdjson::minify(*value);
}

int JsonEntry::side(std::string_view key) const {
  const double value = has(key) ? number(key) : 0;
  if (value < 0 || value > kLongestImageSide) refuse(key, fmt::format("0 to {} pixels", kLongestImageSide));
  return static_cast<int>(std::lround(value));
}

Id JsonEntry::id(std::string_view key) const {
  const std::optional<element> value = find(key);
  if (const auto whole = as<int64_t>(value)) return *whole;
  if (const auto text = as<std::string_view>(value)) return std::string(*text);
  const std::optional<double> number = as<double>(value);  // data frames write 7 as 7.0
  if (!number || *number != std::trunc(*number) || std::abs(*number) > 0x1p53) {
    refuse(key, "a whole number below 2^63, or a string");
  }
  return static_cast<int64_t>(*number);
}

Box JsonEntry::box(std::string_view key, std::string_view expected) const {
  const auto list = as<simdjson::dom::array>(find(key));
  if (!list || list->size() != 4) refuse(key, expected);
  std::array<double, 4> values{};
  size_t count = 0;
  for (const element item : *list) {
    const std::optional<double> value = number_of(item);
    if (!value) refuse(key, expected);
    values[count++] = *value;
  }
  return {values[0], values[1], values[2], values[3]};
}

std::vector<Point> JsonEntry::points(std::string_view key) const {
  constexpr std::string_view kExpected = "a list of [x, y]";
  const auto list = as<simdjson::dom::array>(find(key));
  if (!list) refuse(key, kExpected);
  std::vector<Point> points;
  for (const element item : *list) {
    const auto pair = as<simdjson::dom::array>(item);
    if (!pair || pair->size() != 2) refuse(key, kExpected);
    const std::optional<double> x = as_number(pair->at(0).value());
    const std::optional<double> y = as_number(pair->at(1).value());
    if (!x || !y) refuse(key, kExpected);
    points.push_back({*x, *y});
  }
  return points;
}

std::optional<JsonEntry> JsonEntry::inner(std::string_view key) const {
  const std::optional<element> value = find(key);
  return value && value->is_object() ? std::optional(JsonEntry(*file_, list_, index_, *value)) : std::nullopt;
}

std::vector<JsonEntry> JsonEntry::entries(std::string_view key) const {
  if (!has(key)) return {};
  const auto list = as<simdjson::dom::array>(find(key));
  if (!list) refuse(key, "a list");
  std::vector<JsonEntry> found;
  for (const element item : *list) found.emplace_back(*file_, key, found.size(), item);
  return found;
}

std::string JsonEntry::place() const {
  const std::optional<element> own_id = find("id");
  return fmt::format("{}: {}[{}]{}", file_->name(), list_, index_,
                     own_id ? fmt::format(" (id {})", excerpt(simdjson::minify(*own_id))) : "");
}

void JsonEntry::refuse(std::string_view key, std::string_view expected) const {
  const std::optional<element> value = find(key);
  throw InputError("{}: expected \"{}\" to be {}, found {}.\nFix or remove the entry.", place(), key, expected,
                   value ? excerpt(simdjson::minify(*value)) : "nothing");
}

}  // namespace detr
