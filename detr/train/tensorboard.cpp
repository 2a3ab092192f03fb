// Five fields of TensorFlow's event.proto do not justify linking Protocol Buffers.
#include "detr/train/tensorboard.h"

#include "base/byte_writer.h"
#include "base/checksum.h"

namespace detr {
namespace {

// A field's number times 8, plus its wire type.
constexpr char kWallTime = 0x09, kEventStep = 0x10, kFileVersion = 0x1A, kSummary = 0x2A;  // of an Event
constexpr char kValue = 0x0A;                                                              // of a Summary
constexpr char kTag = 0x0A, kSimpleValue = 0x15;                                           // of a Value

std::string field(char key, std::string_view content) {
  std::string bytes(1, key);
  append_counted(bytes, content);
  return bytes;
}

std::string with_checksum(const std::string& bytes) {
  return bytes + bytes_of(std::rotr(crc32c(bytes), 15) + 0xA282EAD8U);
}

std::string record(const std::string& event) {
  return with_checksum(bytes_of(uint64_t{event.size()})) + with_checksum(event);
}

}  // namespace

std::string first_event(double time) {
  return record(kWallTime + bytes_of(time) + field(kFileVersion, "brain.Event:2"));
}

std::string scalars_event(double time, int64_t step, const Scalars& scalars) {
  std::string summary;
  for (const auto& [tag, value] : scalars) summary += field(kValue, field(kTag, tag) + kSimpleValue + bytes_of(value));
  std::string event = kWallTime + bytes_of(time) + kEventStep;
  append_varint(event, step);
  return record(event + field(kSummary, summary));
}

}  // namespace detr
