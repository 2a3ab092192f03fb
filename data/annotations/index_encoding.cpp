#include <cmath>

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "data/annotations/index.h"

namespace detr {
namespace {

// Labels have few decimals, so a number mostly takes four bytes: itself in ten-thousandths, or for a side that was
// computed as a difference, its far end.
constexpr double kScale = 10000;
enum Form : uint8_t { kWhole, kDecimal, kFarEnd, kForms };

double from_decimal(uint64_t decimal) { return static_cast<double>(decimal) / kScale; }

void append_coordinate(std::string& bytes, double value, double start = 0) {
  for (const Form form : {kDecimal, kFarEnd}) {
    const double origin = form == kFarEnd ? start : 0;
    if (std::signbit(value) || value + origin < 0 || value + origin > 1e9) continue;
    const uint64_t decimal = std::llround((value + origin) * kScale);
    if (from_decimal(decimal) - origin != value) continue;
    append_varint(bytes, (decimal * kForms) + form);
    return;
  }
  append_varint(bytes, kWhole);
  bytes += bytes_of(value);
}

double read_coordinate(ByteReader& reader, double start = 0) {
  const uint64_t code = reader.varint();
  if (code % kForms == kWhole) return reader.number<double>();
  return from_decimal(code / kForms) - (code % kForms == kFarEnd ? start : 0);
}

void append_id(std::string& bytes, const Id& id) {
  append_varint(bytes, id.index());
  if (const auto* text = std::get_if<std::string>(&id)) {
    append_counted(bytes, *text);
  } else {
    append_varint(bytes, std::get<int64_t>(id));
  }
}

Id read_id(ByteReader& reader) {
  return reader.varint() == 0 ? Id(static_cast<int64_t>(reader.varint())) : Id(std::string(reader.counted()));
}

void append_object(std::string& bytes, const Object& object) {
  const auto& [x, y, w, h] = object.box;
  const bool own_area = object.area != w * h;
  append_varint(bytes, (4 * object.category) + (object.crowd ? 2 : 0) + (own_area ? 1 : 0));
  append_coordinate(bytes, x);
  append_coordinate(bytes, y);
  append_coordinate(bytes, w, x);
  append_coordinate(bytes, h, y);
  if (own_area) append_coordinate(bytes, object.area);
}

Object read_object(ByteReader& reader, size_t classes) {
  const uint64_t code = reader.varint();
  if (code / 4 >= classes) reader.refuse("expected a class");
  const double x = read_coordinate(reader);
  const double y = read_coordinate(reader);
  const Box box{x, y, read_coordinate(reader, x), read_coordinate(reader, y)};
  return {box, (code & 1U) != 0 ? read_coordinate(reader) : box.w * box.h, static_cast<int>(code / 4),
          (code & 2U) != 0};
}

}  // namespace

std::string encode_index(const IndexedDataset& indexed) {
  std::string bytes;
  append_varint(bytes, indexed.warnings.size());
  for (const std::string& warning : indexed.warnings) append_counted(bytes, warning);
  append_varint(bytes, indexed.dataset.categories.size());
  for (const Category& category : indexed.dataset.categories) {
    append_id(bytes, category.id);
    append_counted(bytes, category.name);
  }
  append_varint(bytes, indexed.dataset.samples.size());
  for (const Sample& sample : indexed.dataset.samples) {
    append_id(bytes, sample.id);
    append_counted(bytes, sample.name);
    append_counted(bytes, sample.path);
    for (const int number : {sample.width, sample.height, static_cast<int>(sample.split)}) append_varint(bytes, number);
    append_varint(bytes, sample.objects.size());
    for (const Object& object : sample.objects) append_object(bytes, object);
  }
  return bytes;
}

IndexedDataset decode_index(std::string_view bytes) {
  ByteReader reader(bytes, "the index");
  const auto count = [&] {
    const uint64_t number = reader.varint();
    if (number > bytes.size()) reader.refuse("expected a count");
    return number;
  };
  IndexedDataset indexed;
  auto& [categories, samples] = indexed.dataset;
  indexed.warnings.resize(count());
  for (std::string& warning : indexed.warnings) warning = reader.counted();
  categories.resize(count());
  for (Category& category : categories) category = {read_id(reader), std::string(reader.counted())};
  samples.resize(count());
  for (Sample& sample : samples) {
    sample = {read_id(reader),
              std::string(reader.counted()),
              std::string(reader.counted()),
              static_cast<int>(reader.varint()),
              static_cast<int>(reader.varint()),
              static_cast<Split>(reader.varint() % 4)};
    sample.objects.resize(count());
    for (Object& object : sample.objects) object = read_object(reader, categories.size());
  }
  return indexed;
}

}  // namespace detr
