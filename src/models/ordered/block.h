// Some columns of one mode that share a prior along its lines: its factors, or its offsets.
//
// Given the other blocks its posterior is normal. Its precision is taken to be `gram` times `data`,
// which are over the columns and over the lines, plus each column's `strength` times the prior's.
// That preconditions the exact solves, and gives the variances from which strengths are learnt.
#pragma once

#include <optional>

#include "models/ordered/band.h"
#include "models/ordered/scoring.h"

namespace qb::ordered {

// An ordered mode's bands span two yearly seasons of months.
constexpr Index kBandWidth = 26;

struct LinePrior {
  std::vector<std::int32_t> positions;  // rising
  Kernel kernel;
  KernelPrior prior;
};

class Block {
 public:
  // With no `order` the lines are independent.
  Block(Index lines, Index columns, std::optional<LinePrior> order, const Runtime& runtime);

  Index lines() const { return mean.rows(); }
  Index columns() const { return mean.cols(); }
  const std::optional<LinePrior>& order() const { return order_; }
  Band empty_band() const { return {lines(), order_ ? kBandWidth : 0}; }

  // Keeps the listed columns, and adds so many new ones of zeros.
  void rearrange(const std::vector<Index>& kept, Index added);

  Matrix data_moments() const;  // mean' data mean

  // Must follow any change to `data`, `strength` or `ridge`.
  void factorise(const Matrix& gram);

  // Adds the prior's precision times x, and the ridge's if it is wanted.
  void add_penalty(const Table& x, bool with_ridge, Table& out) const;
  void precondition(const Table& x, Table& out) const;

  // Adds noise whose covariance is the prior's precision.
  void add_perturbation(Stream& stream, Table& out) const;
  void draw_from_prior(Index column, Stream& stream);
  Table deviation(Stream& stream) const;  // from the mean, under the separable precision

  double roughness(Index column) const;  // under the prior with a strength of 1
  double weak_strength(double gram) const { return 0.1 * gram * data.trace() / prior_.trace(); }

  // Finds `freedom`, `spread` and the cost in nats of knowing the block, after factorise().
  void measure();
  void learn_kernel(bool averages, Stream& stream, const Runtime& runtime);

  Table mean;
  Band data;
  Vector strength;
  Vector ridge;    // what the other modes' uncertainty adds to the gram's diagonal
  Vector freedom;  // the entries that the data determine
  Vector spread;   // the trace of `data` times the covariance
  double cost = 0;

 private:
  void condition(const Runtime& runtime);

  std::optional<LinePrior> order_;
  Conditionals given_;
  Band prior_;
  double prior_log_determinant_ = 0;
  // Columns are independent in the basis `turn_`, where each has a factorised precision.
  Matrix turn_;
  Vector values_;
  std::vector<Band> precisions_;
};

}  // namespace qb::ordered
