// A Student's t law that is close to a posterior. Sequential Monte Carlo draws from it, and makes
// moves that leave it unchanged.
#pragma once

#include "inference/gaussian.h"

namespace qb {

// "Round" coordinates are those in which its centre is 0 and its scale the identity.
struct Envelope {
  Gaussian shape;
  Matrix inverse;  // of the root
  double log_determinant;

  Matrix to_round(const Matrix& points, const Runtime& runtime) const;
  Matrix from_round(const Matrix& round, const Runtime& runtime) const;

  // Minus the log density at a squared distance from the centre, in round coordinates, less a
  // constant that depends only on the dimension.
  double surprise(double squared) const;

  // The next two are in round coordinates too.
  Vector draw(Stream& stream) const;

  // A reversible autoregression. A `step` near 0 is a random walk, and 1 forgets the direction.
  Vector move(const Vector& from, double step, Stream& stream) const;
};

// An even mixture.
struct Envelopes {
  std::vector<Envelope> parts;

  // Minus the log density at each column, less log(2 pi) / 2 for each dimension.
  Vector surprises(const Matrix& points, const Runtime& runtime) const;

  // Puts each column of `round` in one of the parts, picked at random.
  Matrix scatter(const Matrix& round, Stream& stream, const Runtime& runtime) const;
};

Envelope envelope_of(const NormalPrior& prior);

// Fits weighted points, of which the two halves are nearly independent. It leaves the closest of
// the `guesses` only by as much as the halves agree, since few points give a poor covariance.
Envelope fitted_envelope(const Matrix& points, const Vector& weights,
                         const std::vector<Envelope>& guesses, const Runtime& runtime);

}  // namespace qb
