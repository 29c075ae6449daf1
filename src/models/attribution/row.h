// Which known components one row of counts has, and how much of each.
//
// An amount is 0, or else log-normal. The counts are Poisson or negative binomial.
#pragma once

#include "math/linear.h"

namespace qb::attribution {

// For each component.
struct Prior {
  Vector log_odds;  // of having it
  Vector means;     // of its log amount
  Vector sds;

  double log_density(Index k, double amount) const;  // against an amount of 0
};

struct Noise {
  double size;  // infinite for Poisson counts
  double alpha;
};

// The tables have a row for each row of the data, or for each component, and a column for each
// column of the data.
struct Counts {
  Table values;  // 0 in a hole
  Table seen;    // 1, or 0 in a hole
  Table known;
};

class Row {
 public:
  // Some of the `amounts` are above 0, and some always will be.
  Row(const Counts& counts, Index row, double* amounts, Isa isa);

  // The terms of the log likelihood that have the means.
  double log_likelihood(double size) { return with_changes({0, 0}, {0, 0}, size); }

  void sweep(const Prior& prior, Noise noise, Stream& stream);

 private:
  struct Amount {
    Index component;
    double value;
  };

  double with_changes(Amount a, Amount b, double size);

  // Takes the two amounts by Metropolis and Hastings's rule, given the proposal's log ratio.
  void propose(Amount a, Amount b, double log_ratio, Stream& stream);
  void split(Stream& stream);
  void walk(Index k, Stream& stream);
  void trade(Index k, Stream& stream);
  Index any_present(Stream& stream) const;
  void list_present();

  const Counts& counts_;
  Index row_;
  double* amounts_;
  Isa isa_;
  std::vector<Index> present_;
  Table means_;  // the present ones, and the proposed
  const Prior* prior_ = nullptr;
  Noise noise_{};
  double fit_ = 0;
};

}  // namespace qb::attribution
