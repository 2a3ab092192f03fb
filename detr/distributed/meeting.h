// Where the processes of a run on GPUs find each other, and how they part.
#pragma once

#include <chrono>
#include <torch/csrc/distributed/c10d/Store.hpp>

#include "detr/distributed/group.h"

namespace detr {

// MASTER_PORT, or else a port that follows from the job's name, so that two jobs on a host seldom want the same.
int meeting_port(const Launch& launch);

// The store at MASTER_ADDR. Rank 0 serves it, unless torchrun does.
c10::intrusive_ptr<c10d::Store> open_meeting_place(const Launch& launch, std::chrono::milliseconds patience);

// Each call throws once it has waited for the store's timeout.
class Meeting {
 public:
  // Waits for all the processes. `place` may hold what other jobs, and earlier starts of this one, left there.
  Meeting(const Launch& launch, const c10::intrusive_ptr<c10d::Store>& place);

  // A part of the place that no other start has used.
  [[nodiscard]] const c10::intrusive_ptr<c10d::Store>& store() const { return store_; }

  void wait_for_all();

  // Rank 0 goes last, since the store may go with it.
  void leave();

 private:
  [[nodiscard]] std::vector<std::string> keys_of_all(const std::string& name) const;

  int rank_, size_;
  c10::intrusive_ptr<c10d::Store> store_;
  int waits_ = 0;
};

}  // namespace detr
