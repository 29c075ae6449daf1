// One facet of the cone: where the share of component k is 0.
//
// A *tilt* t adds t[l] times share l to share k, and takes t[l] times profile k from profile l. It
// changes no cell. Its log likelihood is that of the rows' shares, with their loadings integrated
// out, less a penalty on any profile that it makes clearly negative.
#pragma once

#include "models/cone/rows.h"

namespace qb::cone {

class Facet {
 public:
  // The profiles must outlive it. `free` is 1 for each share that may tilt it.
  Facet(Index k, Cavities rows, const Profiles& profiles, Vector free, const SharePrior& prior,
        Isa isa);

  // Steps uphill in the tilt and the prior. Returns the gain in log likelihood.
  double climb();

  Vector tilt() const { return point_.head(rank()); }
  SharePrior prior() const { return prior_at(point_); }

  // Of the tilt, where the last step began.
  Matrix covariance() const;

  // The mean share of the nearest rows, as a part of the farthest among them. It is high if they
  // thin out towards the facet.
  double thinning() const;

 private:
  struct Shares {
    Vector centres;
    Vector variances;
  };

  Index rank() const { return rows_.means.cols(); }
  SharePrior prior_at(const Vector& point) const { return {point[rank()], point[rank() + 1]}; }
  Shares shares_at(const Vector& point) const;
  double penalty(const Vector& point, Vector* slope = nullptr, Matrix* curvature = nullptr) const;
  Table scores(const Shares& shares, const Tilted& tilted) const;
  Matrix edge_curvature(const Shares& shares, const Tilted& tilted) const;
  Matrix squares_of(const Table& scores) const;
  double longest_step(const Vector& step) const;

  Index k_;
  Cavities rows_;
  const Profiles& profiles_;
  Vector free_;
  Isa isa_;
  Vector sizes_;  // the typical share of each component
  Vector point_;  // the tilt, then the prior
  Matrix information_;
};

}  // namespace qb::cone
