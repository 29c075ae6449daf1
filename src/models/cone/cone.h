// The cone that an NMF's components span.
//
// U A and V A'^-1 give the same cells for any A. The exact posterior prefers the tightest cone that
// holds the rows, in which they are likeliest. Mean-field VB prefers a wide one, and takes it for
// certain. So once VB ends, A is fitted to a sample of the rows, each known through a normal
// likelihood for its loadings. That holds for any family.
//
// Where the rows do not reach a facet, it may lie anywhere up to the widest cone, which is the
// tightest for the columns.
#pragma once

#include <array>
#include <memory>

#include "models/cone/lines.h"

namespace qb::cone {

struct Fit {
  std::array<Lines, 2> sides;
  Index known;
};

// All are for profiles that sum to 1.
struct Cone {
  Matrix map;          // of the loadings
  Matrix covariances;  // of each facet's tilt, side by side
  Matrix other;        // takes the loadings on to the other end of what is open; or empty
  Vector sums;         // those that the fit's own profiles have

  // For the two sides as the fit holds them.
  std::array<Matrix, 2> maps() const;
};

// Null, if no cone suits the rows.
std::unique_ptr<Cone> tightest(const Fit& fit, const Runtime& runtime);

// Turns the model to its tightest cone, unless that does not fit. It does if minus the log
// likelihood, which `misfit` gives, rises by no more than if half the loadings were held still.
template <class Model, class Misfit>
std::unique_ptr<Cone> turn_to_tightest(Model& model, const Fit& fit, const Misfit& misfit) {
  std::unique_ptr<Cone> cone = tightest(fit, model.runtime());
  if (!cone) return cone;
  const Lines& rows = fit.sides[0];
  const double loadings =
      model.runtime().merged(static_cast<double>(rows.means.rows * rows.means.cols));
  Model turned = model;
  turned.turn(cone->maps());
  if (misfit(turned) <= misfit(model) + rows.dispersion * loadings / 4) {
    model = std::move(turned);
  } else {
    cone->other = cone->map;
  }
  return cone;
}

}  // namespace qb::cone
