#include "base/messages.h"
#include "detr/api/internals.h"
#include "detr/loss/set_loss.h"
#include "detr/runtime/shape_text.h"
#include "detr/zoo/forward.h"
#include "detr/zoo/model.h"

namespace detr {

std::shared_ptr<const Criterion> make_criterion(const Config& config) { return make_criterion(Internals::of(config)); }

Outputs raw_outputs(const Detector& detector, const at::Tensor& images) {
  const Model& model = network_of(detector, "raw_outputs");
  const bool grey = model.card().model.architecture->images == ImageKind::kGrey;
  if (images.scalar_type() != at::kByte || images.dim() != (grey ? 3 : 4) || (!grey && images.size(3) != 3)) {
    throw InputError("raw_outputs: expected bytes [B, H, W{}], found {}.", grey ? "" : ", 3", shape_text(images));
  }
  const at::NoGradGuard no_gradients;
  return last_outputs(run_network(model.network(), model.card(),
                                  {.images = images.to(at::Device(model.device())), .fixed_shapes = true}),
                      model.card().fields);
}

}  // namespace detr
