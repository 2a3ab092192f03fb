// A run's last two checkpoints. Each is a safetensors file whose last four bytes are a checksum of the rest.
#pragma once

#include <optional>

#include "base/files.h"
#include "detr/weights/formats/stored_tensors.h"

namespace detr {

inline constexpr const char* kCheckpointFile = "checkpoint.safetensors";

// Tensors of bytes, beside the stepper's own. The checksum's name sorts last.
inline constexpr const char* kStateTensor = "state";
inline constexpr const char* kTrainedOnTensor = "trained_on";
inline constexpr const char* kChecksumTensor = "~crc32c";

// Before the name of each loss, for its sum since the last report.
inline constexpr std::string_view kLossPrefix = "loss/";

// The tensors of a checkpoint of any format, under today's names. They are views of `bytes`.
StoredWeights index_checkpoint(std::string_view bytes, const std::string& file);

class Checkpoints {
 public:
  explicit Checkpoints(const fs::path& run)
      : latest_(run / kCheckpointFile),
        previous_(run / "checkpoint-previous.safetensors"),
        incoming_(run / ".checkpoint.partial") {}

  [[nodiscard]] bool exist() const { return is_file(latest_) || is_file(previous_); }
  [[nodiscard]] const fs::path& latest() const { return latest_; }

  // The newest that is whole; nothing if there is none. Throws if all are damaged.
  [[nodiscard]] std::optional<std::string> read() const;

  // Fills in the checksum. Whenever the process dies, the newest whole checkpoint is this one or the one before.
  void write(std::string bytes) const;

  // Makes the one before the latest, if it is whole.
  void go_back() const;

  void remove() const;

 private:
  fs::path latest_, previous_, incoming_;
};

}  // namespace detr
