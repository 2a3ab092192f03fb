// Takes the place of graphs_cuda.cpp in a build without CUDA.
#include "detr/train/graphs.h"

namespace detr {

std::unique_ptr<GraphRecorder> make_graph_recorder() { return nullptr; }

}  // namespace detr
