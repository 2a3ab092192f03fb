#include "tools/python/native/calls.h"

void detr::package::add_training_calls(Calls& /*calls*/) {}
