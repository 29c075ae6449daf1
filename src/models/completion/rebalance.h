// Moves that keep every cell's value and lower the prior's share of the VB objective. Sweeps alone
// creep along these directions, and prune spare components slowly.
#pragma once

#include "models/completion/factorisation.h"

namespace qb::completion {

// Moves the best constant out of each side's factors into the other side's offsets, then rotates
// and scales the factors so that both sides' second moments are diagonal, strongest first.
void rebalance(Factorisation& factors);

}  // namespace qb::completion
