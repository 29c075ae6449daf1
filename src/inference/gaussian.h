// Gaussian approximations to a posterior over a vector of parameters.
#pragma once

#include "math/linear.h"

namespace qb {

struct Gaussian {
  Vector mean;
  Matrix root;  // the covariance is root root'
};

// With independent coordinates.
struct NormalPrior {
  Vector mean;
  Vector precision;

  double penalty(const Vector& x) const { return precision.dot((x - mean).cwiseAbs2()) / 2; }
  Vector gradient(const Vector& x) const { return precision.cwiseProduct(x - mean); }

  NormalPrior joined(const NormalPrior& more) const {
    NormalPrior both{Vector(mean.size() + more.mean.size()),
                     Vector(mean.size() + more.mean.size())};
    both.mean << mean, more.mean;
    both.precision << precision, more.precision;
    return both;
  }
};

// The covariances that an approximation may have.
struct Family {
  enum class Kind { full, diagonal, isotropic } kind;

  // The last two hold in the user's coordinates, which this maps to ours. Its determinant is 1.
  Matrix basis;

  // The standard deviations, along the basis, of the member closest to N(0, precision^-1).
  Vector scales(const Matrix& precision) const {
    Vector along = basis.cwiseProduct(product(precision, basis)).colwise().sum();
    if (kind == Kind::isotropic) along.setConstant(along.mean());
    return along.cwiseSqrt().cwiseInverse();
  }
};

}  // namespace qb
