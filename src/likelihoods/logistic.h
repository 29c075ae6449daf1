// The logistic loss, which other likelihoods are made from.
#pragma once

#include "likelihoods/likelihood.h"

namespace qb {

// log(1 + exp(eta)) - y eta, in expectation. The terms must have no `nuisance` parameters.
void expect_logistic(Terms& terms, Isa isa);

}  // namespace qb
