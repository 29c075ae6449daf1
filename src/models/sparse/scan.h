// What each candidate would add to the evidence of a model, with the coefficients and the noise
// integrated out. A column enters or leaves the model by a rank-one update.
#pragma once

#include "models/sparse/response.h"
#include "models/sparse/shortlist.h"

namespace qb::sparse {

// For each place: its prior weight times its Bayes factor is exp(log_unit) * relative.
struct Weights {
  Vector relative;
  double total = 0;  // of the relative weights
  double log_unit = 0;

  // One of `count` places, from `first` and `step` apart, by weight.
  Index pick(Index first, Index step, Index count, double uniform) const;
};

class Scan {
 public:
  // It starts with no columns. `cross` has each place's product with the response.
  Scan(const Shortlist& list, const double* cross, const Response& response, Isa isa);

  // `gram` has its product with each place, and must stay valid until it is removed.
  void add(Index place, const double* gram);
  void remove(Index place);

  // Against the model without the places `left_out`, which this does not change.
  void weigh(const std::vector<Index>& left_out, const Vector& bias, Weights& weights);

 private:
  // A column in the model, and its row of the ridge regressions on all such columns.
  struct Member {
    Index place;
    const double* gram;
    Vector loadings;              // of each place
    double coefficient;           // of the response
    std::vector<double> inverse;  // of the members' ridged Gram matrix
  };

  // The products of what the model leaves unexplained.
  struct Residuals {
    Vector within;
    Vector cross;
    double left;
  };

  Index find(Index place) const;
  void restore(const Vector& direction, double coefficient, double pivot, Residuals& to) const;
  void eliminate(Index leaving, std::vector<Member>& members, Residuals& residuals) const;

  const Shortlist& list_;
  double ridge_;
  Evidence evidence_;
  Isa isa_;
  std::vector<Member> members_;
  Residuals residuals_;
  Residuals trial_;
};

}  // namespace qb::sparse
