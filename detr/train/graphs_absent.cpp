// Takes the place of graphs_cuda.cpp in a build without CUDA.
#include "detr/train/graphs.h"

namespace detr {

struct GraphCache::Graphs {};

GraphCache::GraphCache(Work work) : work_(std::move(work)) {}
GraphCache::~GraphCache() = default;
void GraphCache::run(const std::vector<at::Tensor>& inputs) { work_(inputs); }

}  // namespace detr
