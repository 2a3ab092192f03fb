// The matcher in a training loop of your own: ten boxes learn where three objects are.
#include <ATen/ops/rand.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <iostream>

#include "matcher/matcher.h"

int main() try {
  const detr::Targets targets{.labels = at::tensor({0L, 1L, 1L}).unsqueeze(0),
                              .boxes = at::rand({1, 3, 4}).mul(0.4).add(0.1),
                              .counts = at::tensor({3L})};
  const at::Tensor logits = at::zeros({1, 10, 3});
  const at::Tensor boxes = at::rand({1, 10, 4}).requires_grad_();

  double error = 0;
  for (int step = 0; step < 100; ++step) {
    const detr::Match found = detr::match(logits, boxes, targets);
    const at::Tensor matched = boxes[0].index_select(0, found.query_of_target[0]);
    const at::Tensor loss = matched.sub(targets.boxes[0]).square().sum();
    loss.backward();
    boxes.detach().sub_(boxes.grad(), 0.1);
    boxes.grad().zero_();
    error = loss.item<double>();
  }
  std::cout << "squared error " << error << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
