// How much the data say for each component. Every process of a cluster gets the same answers.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

struct Strengths {
  Vector observed;           // the root mean square of each posterior mean, over the observed cells
  std::vector<Index> alive;  // those that have not shrunk to nothing
};

Strengths strengths(Model& model);

// For each component, the share of the way to its resting size that one sweep goes. Where each line
// of the longer side learns little of it, that is small.
Vector convergence_rates(Model& model);

}  // namespace qb::completion
