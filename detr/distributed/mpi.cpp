// MPI is loaded when a run needs it. Were it linked, its network layer would double the start-up time of every command.
#include <ATen/core/Tensor.h>
#include <dlfcn.h>
#include <mpi.h>

#include <thread>

#include "base/messages.h"
#include "base/stopwatch.h"
#include "detr/distributed/engines.h"

namespace detr {
namespace {

void* mpi_symbol(const char* name) {
  static void* const library = dlopen(DETR_MPI_LIBRARY, RTLD_NOW | RTLD_GLOBAL);
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol != nullptr) return symbol;
  throw InputError(
      "cannot load {} from {}, the MPI that this program was built with.\nInstall it again, or start one process.",
      name, DETR_MPI_LIBRARY);
}

#define DETR_MPI(function) reinterpret_cast<decltype(&(function))>(mpi_symbol(#function))

// Open MPI's handles, such as MPI_COMM_WORLD, are addresses in the library. MPICH's are numbers.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) static_cast<type>(mpi_symbol(#global))

// MPI counts in ints.
constexpr size_t kLargestMessage = 1 << 30;

// After this long, the wait is for a validation or a disk, and need not hold a core.
constexpr double kEagerSeconds = 1;

class MpiGroup final : public Group {
 public:
  MpiGroup(const Launch& launch, double patience) : Group(launch), patience_(patience) {
    int threading = 0;
    int found = 0;
    check(DETR_MPI(MPI_Init_thread)(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading));
    check(DETR_MPI(MPI_Comm_set_errhandler)(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(DETR_MPI(MPI_Comm_size)(MPI_COMM_WORLD, &found));
    if (found == launch.size) return;
    throw InputError(
        "{} processes were started, but MPI finds {}.\nUse the mpirun of the MPI that this program was built with, or "
        "srun --mpi=pmix.",
        launch.size, found);
  }

  void start_all_reduce(const at::Tensor& tensor) override {
    tensors_.push_back(tensor);
    check(DETR_MPI(MPI_Iallreduce)(MPI_IN_PLACE, tensor.data_ptr<float>(), static_cast<int>(tensor.numel()), MPI_FLOAT,
                                   MPI_SUM, MPI_COMM_WORLD, &requests_.emplace_back()));
    all_done();  // MPI moves data only within its calls
  }

  void finish_all_reduces() override { wait(); }

  void all_reduce_max(std::span<double> numbers) override {
    check(DETR_MPI(MPI_Iallreduce)(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_DOUBLE, MPI_MAX,
                                   MPI_COMM_WORLD, &requests_.emplace_back()));
    wait();
  }

  void broadcast(std::string& bytes, int root) override {
    std::array length = {rank() == root ? static_cast<double>(bytes.size()) : 0};
    all_reduce_max(length);
    bytes.resize(static_cast<size_t>(length[0]));
    for (size_t first = 0; first < bytes.size(); first += kLargestMessage) {
      check(DETR_MPI(MPI_Ibcast)(&bytes[first], static_cast<int>(std::min(bytes.size() - first, kLargestMessage)),
                                 MPI_BYTE, root, MPI_COMM_WORLD, &requests_.emplace_back()));
    }
    wait();
  }

  void leave() override { DETR_MPI(MPI_Finalize)(); }

 private:
  void check(int status) const {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    DETR_MPI(MPI_Error_string)(status, text.data(), &length);
    throw InputError("rank {} lost another process: {}.\nStart the run again with --resume.", rank(), text.data());
  }

  bool all_done() {
    int done = 0;
    check(DETR_MPI(MPI_Testall)(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE));
    return done != 0;
  }

  void wait() {
    for (const Stopwatch watch; !all_done();) {
      if (watch.seconds() > kEagerSeconds) std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (watch.seconds() <= patience_) continue;
      throw InputError(
          "rank {} has waited {:g} s (train.rank_timeout) for another process, which is dead or stuck.\n"
          "Start the run again with --resume.",
          rank(), patience_);
    }
    requests_.clear();
    tensors_.clear();
  }

  double patience_;
  std::vector<MPI_Request> requests_;
  std::vector<at::Tensor> tensors_;  // that MPI may still write to
};

}  // namespace

std::unique_ptr<Group> join_by_mpi(const Launch& launch, double patience) {
  return std::make_unique<MpiGroup>(launch, patience);
}

}  // namespace detr
