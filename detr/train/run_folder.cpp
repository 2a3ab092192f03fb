#include "detr/train/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ranges>

#include "base/messages.h"
#include "detr/zoo/stored_model.h"

namespace detr {
namespace {

constexpr const char* kLast = "last";
constexpr const char* kLock = ".lock";

// A model opens only with its card, so that is the last to come and the first to go.
constexpr std::array kFilesOfModel = {kUnfinishedFile, kTrainedOnFile, kWeightsFile, kCardFile};
constexpr std::array kFilesOfRun = {kCheckpointFile, kBestRecord, kRecipeFile, kMetricsFile, kReportFile};

// Only what a run writes: the folder may hold the user's own files too, or be a link to another disk.
void remove_model(const fs::path& folder) {
  if (!is_folder(folder)) return;
  for (const char* name : std::views::reverse(kFilesOfModel)) remove_file(folder / name);
  if (std::error_code not_empty; !fs::is_symlink(folder, not_empty)) fs::remove(folder, not_empty);
}

void save_as_unfinished(const Model& model, const fs::path& folder) {
  write_file(folder / kUnfinishedFile,
             "Its run has not finished. Delete this file to use the model without a warning.\n",
             /*durable=*/true);
  model.save(folder);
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
  for (const char* name : {kBestFolder, kPreviousFolder, kLast, kBestRecord, kRecipeFile, kMetricsFile, kReportFile}) {
    if (!is_folder(path_ / name) && (!is_file(path_ / name) || fs::is_empty(path_ / name))) continue;
    throw InputError("{} holds {} already{}.\nChoose another --out, or add --overwrite to replace it.", path_.string(),
                     name, resume_ ? ", but no checkpoint" : "");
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

void RunFolder::remove_previous_run() const {
  const fs::path previous = path_ / kPreviousFolder;
  if (!is_folder(previous)) return;
  remove_file(previous / kCardFile);
  for (const char* name : kFilesOfRun) remove_file(previous / name);
  remove_model(previous);
}

// The old run is kept until a new one has finished, but not where it would be taken for this one. So if a model lies
// aside already, the run that is here now has not finished, and is the one to go.
void RunFolder::set_old_run_aside() const {
  const fs::path previous = path_ / kPreviousFolder;
  // Copies, so that the run is whole in one place or the other at every moment.
  const auto keep = [&](const fs::path& file) {
    if (is_file(file)) write_file(previous / file.filename(), read_bytes(file), /*durable=*/true);
  };
  if (!is_file(previous / kCardFile)) {
    remove_previous_run();
    for (const char* name : kFilesOfRun) keep(path_ / name);
    for (const char* name : kFilesOfModel) keep(path_ / kBestFolder / name);
  }
  checkpoints_.remove();
  remove_file(path_ / kBestRecord);
  remove_model(path_ / kBestFolder);
}

void RunFolder::start(RunState& state, const Stepper& stepper, bool resumed) {
  for (const char* name : {".", kBestFolder, kPreviousFolder, kLast, "tensorboard"}) remove_partial_files(path_ / name);
  if (!resumed) {
    set_old_run_aside();
    save_checkpoint(state, stepper);  // before any other file, which without it would bar --resume
  }
  remove_model(path_ / kLast);
  write_file(path_ / kRecipeFile, state.identity.recipe);
  metrics_.start(state.metrics_bytes);
}

void RunFolder::save_checkpoint(RunState& state, const Stepper& stepper) const {
  state.metrics_bytes = metrics_.bytes();
  checkpoints_.write(stepper.save(encode_state(state)));
}

void RunFolder::save_best(const Model& model, const BestModel& best) const {
  save_as_unfinished(model.advising(best.threshold), path_ / kBestFolder);
  write_file(path_ / kBestRecord, encode_best(best), /*durable=*/true);
}

fs::path RunFolder::save_unfinished(const Model& model, const BestModel& best) const {
  const fs::path folder = path_ / (best.exists() ? kLast : kBestFolder);
  save_as_unfinished(model, folder);
  return folder;
}

void RunFolder::finish(const BestModel& best) const {
  write_file(path_ / kBestRecord, encode_best(best), /*durable=*/true);
  if (is_file(path_ / kBestFolder / kCardFile)) remove_previous_run();
  remove_file(path_ / kBestFolder / kUnfinishedFile);
}

}  // namespace detr
