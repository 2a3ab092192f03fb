#include <ATen/Parallel.h>

#include "kernels/apply.h"
#include "kernels/sparse_linear/launch.h"
#include "kernels/tokens/tokens.h"
#include "kernels/twins.h"

namespace detr {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

// Calls work(image, its weights as a sparse matrix).
template <typename Work>
void for_each_images_zones(const at::Tensor& weights, const Work& work) {
  const auto all = weights.accessor<float, 3>();
  at::parallel_for(0, all.size(0), 1, [&](int64_t first, int64_t last) {
    for (int64_t image = first; image < last; ++image) {
      std::vector<int64_t> offsets = {0};
      std::vector<int64_t> tokens;
      std::vector<float> values;
      for (int64_t zone = 0; zone < all.size(1); ++zone) {
        const auto row = all[image][zone];
        for (int64_t token = 0; token < all.size(2); ++token) {
          if (row[token] == 0) continue;
          tokens.push_back(token);
          values.push_back(row[token]);
        }
        offsets.push_back(std::ssize(tokens));
      }
      work(image, sparse_kernel::Csr<int64_t>{offsets.data(), tokens.data(), values.data()});
    }
  });
}

float* image_in(const at::Tensor& all, int64_t image) {
  return all.data_ptr<float>() + (image * all.size(1) * all.size(2));
}

struct ZoneMeansFunction : torch::autograd::Function<ZoneMeansFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& weights, const at::Tensor& values) {
    at::Tensor result = values.new_empty({values.size(0), weights.size(1), values.size(2)});
    for_each_images_zones(weights, [&](int64_t image, const auto& sparse) {
      multiply_cpu(sparse, image_in(values, image), nullptr, values.size(2), image_in(result, image), 0,
                   weights.size(1));
    });
    context->save_for_backward({weights});
    return result;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    refuse_second_derivative("zone_means");
    const at::Tensor turned = context->get_saved_variables()[0].mT();
    const at::Tensor grad = grads[0].contiguous();
    const at::Tensor values_grad = grad.new_empty({grad.size(0), turned.size(1), grad.size(2)});
    for_each_images_zones(turned, [&](int64_t image, const auto& sparse) {
      multiply_cpu(sparse, image_in(grad, image), nullptr, grad.size(2), image_in(values_grad, image), 0,
                   turned.size(1));
    });
    return {{}, values_grad};
  }
};

}  // namespace

at::Tensor zone_means(const at::Tensor& weights, const at::Tensor& values) {
  const bool suits = weights.dim() == 3 && values.dim() == 3 && !weights.requires_grad() &&
                     values.size(0) == weights.size(0) && values.size(1) == weights.size(2);
  return suits && runs_on_cpu(Kernel::kTokens, values) ? apply_function<ZoneMeansFunction>(weights, values.contiguous())
                                                       : weights.bmm(values);
}

}  // namespace detr
