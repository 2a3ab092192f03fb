#include "detr/train/checkpoints.h"

#include "base/byte_writer.h"
#include "base/checksum.h"
#include "base/messages.h"

namespace detr {
namespace {

constexpr size_t kChecksumBytes = 4;

std::string checksum_of(std::string_view bytes) {
  return bytes_of(crc32c(bytes.substr(0, bytes.size() - kChecksumBytes)));
}

std::optional<std::string> read_whole(const fs::path& file) {
  if (!is_file(file)) return {};
  std::string bytes = read_bytes(file);
  if (bytes.size() > kChecksumBytes && bytes.ends_with(checksum_of(bytes))) return bytes;
  return {};
}

// Format 1 kept its sums in one tensor, with four fixed losses, and called the EMA "average".
void upgrade_from_format_1(std::map<std::string, StoredTensor>& tensors) {
  constexpr std::array kSums = {"sum/loss",          "loss/label",  "loss/l1",   "loss/giou",           "loss/edge",
                                "sum/gradient_norm", "sum/skipped", "sum/steps", "sum/skipped_in_a_row"};
  constexpr std::string_view kAverage = "average/";
  const auto sums = tensors.find("sums");
  if (sums == tensors.end() || sums->second.shape != std::vector<int64_t>{kSums.size()}) return;
  const StoredTensor all = sums->second;
  const auto size = static_cast<size_t>(all.type->bytes);
  for (size_t i = 0; i < kSums.size(); ++i) tensors[kSums.at(i)] = {all.type, {}, {}, all.bytes.substr(i * size, size)};
  for (const auto& [name, tensor] : std::map(tensors)) {
    if (name.starts_with(kAverage)) tensors["ema/" + name.substr(kAverage.size())] = tensor;
  }
}

}  // namespace

StoredWeights index_checkpoint(std::string_view bytes, const std::string& file) {
  StoredWeights stored = index_safetensors(bytes, file);
  upgrade_from_format_1(stored.tensors);
  return stored;
}

std::optional<std::string> Checkpoints::read() const {
  if (!exist()) return {};
  if (std::optional<std::string> bytes = read_whole(latest_)) return bytes;
  std::optional<std::string> bytes = read_whole(previous_);
  if (!bytes) {
    throw InputError(
        "{} is damaged, and there is no whole checkpoint before it.\nRestore it from a copy, or start a new run; "
        "--init can take this one's model.",
        (is_file(latest_) ? latest_ : previous_).string());
  }
  if (is_file(latest_)) warn("{} is damaged: going back to the checkpoint before it.", latest_.string());
  rename_file(previous_, latest_);  // or the next write would keep the damaged one in its place
  return bytes;
}

void Checkpoints::write(std::string bytes) const {
  bytes.replace(bytes.size() - kChecksumBytes, kChecksumBytes, checksum_of(bytes));
  try {
    write_file(incoming_, bytes, /*durable=*/true);
  } catch (const InputError& error) {
    throw InputError("{}{}", error.what(), exist() ? "\nThe last checkpoint is kept: then add --resume." : "");
  }
  if (is_file(latest_)) rename_file(latest_, previous_);
  rename_file(incoming_, latest_);
}

void Checkpoints::go_back() const {
  if (read_whole(previous_)) rename_file(previous_, latest_);
}

void Checkpoints::remove() const {
  for (const fs::path& file : {previous_, latest_}) remove_file(file);
}

}  // namespace detr
