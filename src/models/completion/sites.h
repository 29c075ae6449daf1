// A likelihood that is not Gaussian stands in each update as a Gaussian "site" at every cell: a
// working value with a weight, which match its slope and curvature at the present posterior.
#pragma once

#include "data/cells.h"
#include "inference/gaussian.h"
#include "likelihoods/likelihood.h"
#include "models/completion/side.h"

namespace qb::completion {

// For each cell, in the order of one axis.
struct Predictors {
  Buffer<double> mean;
  Buffer<double> variance;
};

// `lines` is the side of the cells' own axis.
Predictors predictors(const SparseView& cells, Side& lines, Side& others, bool offsets,
                      const Runtime& runtime);

struct Sites {
  Buffer<double> values;
  Buffer<double> weights;  // their mean is 1
  double precision = 1;    // which each weight multiplies
  double remainder = 0;    // the loss, less the sites' own
};

// A likelihood with the present values of the parameters that it learns. Runtimes below merge sums
// over the rows.
struct Response {
  std::shared_ptr<const Likelihood> likelihood;
  Vector own;
  NormalPrior prior;

  Sites sites(const SparseView& cells, const Predictors& at, const Runtime& runtime) const;

  // A step of Newton's method, which never makes the tempered loss and the prior worse.
  void learn(const SparseView& cells, const Predictors& at, double alpha, const Runtime& runtime);
};

}  // namespace qb::completion
