// step_probe MODEL BATCH OUT RECIPE [SETTING...]: writes a model's outputs for a batch, and the losses and gradients of
// a training step on it, for the tests that compare with transformers.
#include <iostream>

#include "detr/loss/set_loss.h"
#include "detr/weights/tensor_files.h"
#include "detr/zoo/forward.h"
#include "detr/zoo/model.h"
#include "detr/zoo/recipes.h"

int main(int count, char** arguments) try {
  using namespace detr;
  const Model model = Model::load(arguments[1], "cpu");
  const NamedTensors batch = read_safetensors(arguments[2]);
  Targets targets{batch.at("labels"), batch.at("boxes"), batch.at("counts")};
  if (batch.contains("masks")) targets.fields[kMaskField] = batch.at("masks");
  Network& network = model.network();
  NamedTensors found;
  {
    const at::NoGradGuard no_gradients;
    const Predictions answer = run_network(network, model.card(), {batch.at("pixels")}).at(0);
    found = {{"logits", answer.logits[-1]}, {"boxes", answer.boxes[-1]}};
    if (answer.extras.contains(kMaskField)) found["masks"] = answer.extras.at(kMaskField)[-1];
  }
  network.train();
  at::manual_seed(0);
  const std::vector<Predictions> sets =
      run_network(network, model.card(), {.images = batch.at("pixels"), .auxiliary = true, .targets = &targets});
  found["first_set_boxes"] = sets.at(0).boxes.detach().contiguous();
  const Losses losses = make_criterion(load_recipe(arguments[4], {arguments + 5, arguments + count}))
                            ->losses(sets, targets, counts_of(targets));
  for (const Loss& loss : losses.named()) found["loss/" + loss.name] = loss.value.detach() * loss.weight;
  losses.total().backward();
  for (const auto& item : network.named_parameters()) {
    if (item.value().grad().defined()) found["gradient/" + item.key()] = item.value().grad();
  }
  write_safetensors(arguments[3], found);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
