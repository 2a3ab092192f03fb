#include "detr/train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/messages.h"

namespace detr {
namespace {

constexpr const char* kBest = "model";
constexpr const char* kLast = "last";
constexpr const char* kPrevious = "previous-model";
constexpr const char* kLock = ".lock";

// Only what a run writes: the folder may hold the user's own files too.
void remove_model(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::path& path : {folder / kCardFile, folder / kWeightsFile, folder}) fs::remove(path, ignored);
}

bool is_unlinked(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && status.st_nlink == 0;
}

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
  std::error_code ignored;
  if (lock_ >= 0) {
    fs::remove(path_ / kLock, ignored);
    close(lock_);
  }
  for (const fs::path& folder : made_folders_) fs::remove(folder, ignored);  // only if it is empty
}

// The system lets go of it however the process ends.
void RunFolder::lock() {
  if (lock_ >= 0) return;
  lock_ = open((path_ / kLock).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock_ < 0) {
    throw InputError("{}: cannot write in the folder: {}.\nCheck its permissions and the free space.", path_.string(),
                     std::generic_category().message(errno));
  }
  if (flock(lock_, LOCK_EX | LOCK_NB) == 0) {
    if (!is_unlinked(lock_)) return;
    close(std::exchange(lock_, -1));  // its last holder removed it between our two calls
    lock();
    return;
  }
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
  std::error_code ignored;
  for (fs::path folder = path_;
       !folder.empty() && fs::symlink_status(folder, ignored).type() == fs::file_type::not_found;
       folder = folder.parent_path()) {
    made_folders_.push_back(folder);
  }
  make_folder(path_);
  lock();
  refuse_other_run();  // one may have come and gone while the data was read
  if (!resume_) return {};
  std::optional<std::string> checkpoint = checkpoints_.read();
  if (!checkpoint) note("{} has no checkpoint to resume from: starting afresh.", path_.string());
  return checkpoint;
}

std::string RunFolder::read_best_record() const {
  return is_file(path_ / kBestRecord) ? read_bytes(path_ / kBestRecord) : "";
}

// The old model is kept until there is a new best one, but not where it would be taken for this run's.
void RunFolder::set_old_run_aside() const {
  checkpoints_.remove();
  remove_file(path_ / kBestRecord);
  for (const char* name : {kCardFile, kWeightsFile}) {
    if (!is_file(path_ / kBest / name)) continue;
    // Not a rename: the model's folder may be a link to another disk.
    write_file(path_ / kPrevious / name, read_bytes(path_ / kBest / name), /*durable=*/true);
    remove_file(path_ / kBest / name);
  }
  std::error_code ignored;
  if (!fs::is_symlink(path_ / kBest, ignored)) fs::remove(path_ / kBest, ignored);
}

void RunFolder::start(const RunState& state, bool resumed) {
  for (const char* name : {".", kBest, kLast, "tensorboard"}) remove_partial_files(path_ / name);
  if (!resumed) set_old_run_aside();
  remove_model(path_ / kLast);
  write_file(path_ / "recipe.json", state.identity.recipe);
  metrics_.start(state.metrics_bytes);
}

void RunFolder::save_checkpoint(RunState& state, const Stepper& stepper) const {
  state.metrics_bytes = metrics_.bytes();
  checkpoints_.write(stepper.save(encode_state(state)));
}

void RunFolder::save_best(const Model& model, const BestModel& best) const {
  model.save(path_ / kBest);
  write_file(path_ / kBestRecord, encode_best(best), /*durable=*/true);
  remove_model(path_ / kPrevious);
}

fs::path RunFolder::save_unfinished(const Model& model, const BestModel& best) const {
  const fs::path folder = path_ / (best.exists() ? kLast : kBest);
  model.save(folder);
  return folder;
}

}  // namespace detr
