// criterion_probe IN OUT RECIPE [SETTING...]: writes a recipe's losses of some predictions, and their gradients, for
// the tests that compare with detr_cpp.ops.set_loss. IN has the targets, "0/logits", and so on for each set.
#include <iostream>

#include "detr/loss/set_loss.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/recipes.h"

int main(int count, char** arguments) try {
  using namespace detr;
  const NamedTensors given = read_safetensors(arguments[1]);
  std::vector<Predictions> sets;
  for (const std::string prefix : {"0/", "1/"}) {
    NamedTensors set;
    for (const auto& [name, tensor] : given) {
      if (name.starts_with(prefix))
        set[name.substr(2)] =
            tensor.requires_grad_(name.ends_with("logits") || name.ends_with("boxes") || name.ends_with("edges"));
    }
    if (!set.empty()) sets.push_back({set.at("logits"), set.at("boxes"), /*auxiliary=*/!sets.empty(), set});
  }
  const Targets targets{given.at("labels"), given.at("boxes"), given.at("counts")};
  const Losses losses = make_criterion(load_recipe(arguments[3], {arguments + 4, arguments + count}))
                            ->losses(sets, targets, counts_of(targets));
  losses.total().backward();
  NamedTensors found;
  for (const Loss& loss : losses.named()) found[loss.name] = loss.value.detach() * loss.weight;
  for (const auto& [name, tensor] : given) {
    if (tensor.requires_grad()) found[name] = tensor.grad();
  }
  write_safetensors(arguments[2], found);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
