// Over-relaxation (Adler 1981). Where lines have few cells, a plain draw moves a weak component
// only a little, in a random direction. A draw that lands across its conditional mean from the
// last one keeps the component moving one way for several sweeps.
#pragma once

#include "models/completion/covariates.h"

namespace qb::completion {

// The covariates' coefficients of one mode. They must be over-relaxed along with its lines, or
// their fresh draws would halt the lines. Other moves integrate them out, so the chain holds them
// as Covariates::deviates(), which under the posterior are independent of all else.
class RelaxedCoefficients {
 public:
  // `precision` is the block's prior precision.
  Matrix draw(const Covariates& covariates, const Vector& precision, double correlation,
              Stream& stream);

  // Once the lines have been drawn given these `coefficients`.
  void hold(const Covariates& covariates, const Matrix& coefficients, const Vector& precision) {
    deviates_ = covariates.deviates(coefficients, precision);
  }

  void archive(Archive& archive) { archive("deviates", deviates_); }

 private:
  Matrix deviates_;  // empty before the first draw
};

}  // namespace qb::completion
