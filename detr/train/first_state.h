// What a run begins with: its model and its state, new or resumed.
#pragma once

#include "detr/train/trainer.h"
#include "detr/train/training_data.h"
#include "detr/weights/formats/stored_tensors.h"
#include "detr/zoo/model.h"

namespace detr {

// What a run's folder holds to go on from.
struct StoredRun {
  StoredWeights checkpoint;
  std::string best_record;  // may be empty
};

int64_t images_a_step(const TrainRequest& request);

// A resumed run's weights come later, with its optimizer's state.
Model first_model(const TrainRequest& request, const TrainingData& data, bool resumed);

// `stored` is null for a new run.
RunState first_state(const TrainRequest& request, const TrainingData& data, const StoredRun* stored);

// Its recipe has every setting of this release. `folder` names it in errors.
RunState stored_state(const StoredRun& stored, const std::string& folder);

}  // namespace detr
