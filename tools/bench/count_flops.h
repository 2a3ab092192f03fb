#pragma once

#include <functional>

namespace detr::bench {

// The floating-point operations in the matrix products, convolutions and attention of `work`, on a CPU. It runs once,
// on one thread, with libtorch's operations in place of the kernels. So this is the work as it is usually counted, and
// not the lesser work that the kernels make of it.
double count_flops(const std::function<void()>& work);

}  // namespace detr::bench
