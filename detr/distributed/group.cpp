#include <array>
#include <cstdlib>

#include "base/messages.h"
#include "base/text.h"
#include "detr/distributed/engines.h"

namespace detr {
namespace {

struct Launcher {
  const char *size, *rank, *local_rank, *local_size, *hosts, *job, *job_step;
};

// The innermost first: torchrun and mpirun both run within Slurm's jobs. SLURM_NTASKS is also set outside srun.
constexpr std::array<Launcher, 4> kLaunchers = {{
    {"WORLD_SIZE", "RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "", "TORCHELASTIC_RUN_ID", ""},
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE", "",
     "PMIX_NAMESPACE", ""},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", "", "SLURM_STEP_NUM_NODES", "SLURM_JOB_ID",
     "SLURM_STEP_ID"},
    {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", "", "", ""},
}};

std::string text_variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

// -1 if it is not set.
int variable(const char* name) {
  const double value = parse_number(text_variable(name)).value_or(-1);
  return value >= 0 && value <= 1e6 ? static_cast<int>(value) : -1;
}

}  // namespace

Launch find_launch() {
  // The shell of `srun --pty` has all the tasks' variables, but what is typed there runs alone.
  const bool in_slurm_shell = variable("SLURM_PTY_PORT") >= 0;
  for (const Launcher& launcher : kLaunchers) {
    if (in_slurm_shell && std::string_view(launcher.size).starts_with("SLURM")) continue;
    const int size = variable(launcher.size);
    const int rank = variable(launcher.rank);
    if (rank < 0 || rank >= size) continue;
    const std::string job = text_variable(launcher.job);
    return {.rank = rank,
            .size = size,
            .local_rank = std::max(variable(launcher.local_rank), 0),
            .on_one_host = variable(launcher.local_size) == size || variable(launcher.hosts) == 1,
            .by_torchrun = &launcher == kLaunchers.data(),
            .job = job.empty() ? job : job + "." + text_variable(launcher.job_step)};
  }
  return {};
}

int threads_under_torchrun(int cores) {
  const int processes = variable("LOCAL_WORLD_SIZE");
  return processes > 1 && variable("OMP_NUM_THREADS") == 1 ? std::max(cores / processes, 1) : 0;
}

std::unique_ptr<Group> join_group(const Launch& launch, const std::string& device, [[maybe_unused]] double patience) {
  if (launch.size == 1) return std::make_unique<Group>();
  if (device != "cpu") {
#ifdef DETR_WITH_NCCL
    return join_by_nccl(launch, device, patience);
#else
    throw InputError("{} processes were started, but this build has no NCCL.\nStart one.", launch.size);
#endif
  }
  if (launch.by_torchrun) {
    throw InputError(
        "WORLD_SIZE is {}, as torchrun sets it, but on the CPU several processes need MPI.\n"
        "Start them with mpirun or srun.",
        launch.size);
  }
#ifdef DETR_WITH_MPI
  return join_by_mpi(launch, patience);
#else
  throw InputError("{} processes were started, but this build has no MPI.\nStart one, or build with MPI installed.",
                   launch.size);
#endif
}

}  // namespace detr
