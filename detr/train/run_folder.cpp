#include "detr/train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/messages.h"
#include "detr/report/run_report.h"

namespace detr {
namespace {

constexpr const char* kBest = "model";
constexpr const char* kLast = "last";
constexpr const char* kLock = ".lock";

}  // namespace

RunFolder::RunFolder(fs::path path, bool overwrite, bool resume)
    : path_(std::move(path)), overwrite_(overwrite), resume_(resume), checkpoints_(path_), metrics_(path_) {
  if (is_file(path_)) throw InputError("--out {}: expected a folder, found a file.", path_.string());
  if (is_file(path_ / kLock)) lock();
  try {
    refuse_other_run();
  } catch (const InputError&) {
    if (lock_ >= 0) close(lock_);
    throw;
  }
}

RunFolder::~RunFolder() {
  if (lock_ >= 0) close(lock_);
}

// The system lets go of it however the process ends.
void RunFolder::lock() {
  if (lock_ >= 0) return;
  lock_ = open((path_ / kLock).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    throw InputError("{}: cannot write in the folder: {}.\nCheck its permissions and the free space.", path_.string(),
                     std::generic_category().message(errno));
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno != EWOULDBLOCK) {
    warn("{}: this file system has no locks. Take care that no other process trains here.", path_.string());
    return;
  }
  close(std::exchange(lock_, -1));
  throw InputError("{} is in use: another process is training there.\nWait for it or stop it, or choose another --out.",
                   path_.string());
}

void RunFolder::refuse_other_run() const {
  if (overwrite_ || (resume_ && checkpoints_.exist())) return;
  if (checkpoints_.exist()) {
    throw InputError(
        "{} holds a run already.\nAdd --resume to go on with it, or --overwrite to replace it, or choose "
        "another --out.",
        path_.string());
  }
  if (is_folder(path_ / kBest) || (is_file(metrics_.file()) && !fs::is_empty(metrics_.file()))) {
    throw InputError("{} holds a run already{}.\nChoose another --out, or add --overwrite to replace it.",
                     path_.string(), resume_ ? ", but no checkpoint" : "");
  }
}

std::optional<std::string> RunFolder::take() {
  make_folder(path_);
  lock();
  refuse_other_run();  // one may have come and gone while the data was read
  if (!resume_) return {};
  std::optional<std::string> checkpoint = checkpoints_.read();
  if (!checkpoint) note("{} has no checkpoint to resume from: starting afresh.", path_.string());
  return checkpoint;
}

void RunFolder::start(const RunState& state) {
  // Only what a run writes: the folder may hold the user's own files too. The old best model stays until
  // there is a new one.
  if (state.position.steps == 0) checkpoints_.remove();
  for (const char* name : {".", kBest, kLast, "tensorboard"}) remove_partial_files(path_ / name);
  std::error_code ignored;
  for (const char* name : {"last/config.json", "last/model.safetensors", kLast}) fs::remove(path_ / name, ignored);
  write_file(path_ / "recipe.json", state.identity.recipe);
  metrics_.start(state.metrics_bytes);
}

void RunFolder::save_checkpoint(RunState& state, const Stepper& stepper) const {
  state.metrics_bytes = metrics_.bytes();
  checkpoints_.write(stepper.save(encode_state(state)));
}

void RunFolder::save_best(const Model& model) const { model.save(path_ / kBest); }

void RunFolder::save_report(const RunState& state) const {
  const std::string name = (fs::absolute(path_) / "").lexically_normal().parent_path().filename().string();
  write_file(path_ / "report.html", run_report(name, state, read_bytes(metrics_.file())));
}

fs::path RunFolder::save_unfinished(const Model& model) const {
  const fs::path folder = path_ / (is_folder(path_ / kBest) ? kLast : kBest);
  model.save(folder);
  return folder;
}

}  // namespace detr
