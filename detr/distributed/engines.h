// Each is defined only in a build that has its library.
#pragma once

#include "detr/distributed/group.h"

namespace detr {

std::unique_ptr<Group> join_by_mpi(const Launch& launch, double patience);
std::unique_ptr<Group> join_by_nccl(const Launch& launch, const std::string& device, double patience);

}  // namespace detr
