// New components, started from what the present ones leave unexplained. Zero is a local optimum,
// so they cannot start there.
#pragma once

#include "models/completion/model.h"

namespace qb::completion {

// Adds `count` components along the leading singular vectors of the residuals. With `at_most` it
// adds fewer, if the residuals plainly have fewer.
void grow(Model& model, Index count, bool at_most);

}  // namespace qb::completion
