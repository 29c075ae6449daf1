// A Gibbs sampler for the holes of a table of numbers and labels. Each row belongs to a class,
// within which its labels are independent. Given the labels, its numbers are normal: each level
// adds to their mean, and they share one covariance.
#pragma once

#include "math/random.h"
#include "models/table/holes.h"

namespace qb::table {

// The covariance is inverse Wishart, with `freedom` and the scale matrix `scatter` times I. Each
// level's effect is normal, with that covariance over `effect`. The others are Dirichlet.
struct LocationPrior {
  double freedom;
  double scatter;
  double effect;
  double class_count;
  double level_count;
};

// A hole is NaN. Labels count from 1.
struct MixedTable {
  Table numbers;
  Table labels;
  std::vector<Index> levels;
};

class LocationChain {
 public:
  LocationChain(const MixedTable& table, const LocationPrior& prior, Index classes, Stream& stream);

  void sweep(Stream& stream, Isa isa);

  // The holes' present values, column by column: those of the numbers, and then of the labels.
  void write_holes(double* out) const;

  // The mean of each column of numbers, the share of each column's first label, and the log
  // determinant of the precision.
  Vector watched() const;

 private:
  Index rows() const { return numbers_.rows(); }
  Index width() const { return numbers_.cols(); }
  Index factors() const { return static_cast<Index>(table_.levels.size()); }
  Index* terms(Index i) { return terms_.data() + i * (factors() + 1); }
  const Index* terms(Index i) const { return terms_.data() + i * (factors() + 1); }

  void draw_classes(Stream& stream);
  void draw_normal_law(Stream& stream, Isa isa);
  void draw_holes(Stream& stream, Isa isa);
  void draw_label(Index i, Index f, Holes& holes, Eigen::Ref<Vector> product, Stream& stream);

  const MixedTable& table_;
  LocationPrior prior_;
  std::vector<Index> first_terms_;  // of each factor, and then the number of all terms
  Table numbers_;
  std::vector<Index> terms_;  // each row's term for each factor, and the intercept, which is 0
  std::vector<Index> classes_;
  Matrix chances_;        // a row for each class; the intercept's column has the class's own
  Matrix effects_;        // a column for each term
  Matrix prior_weights_;  // the precision times those
  Matrix precision_;
  double log_determinant_ = 0;
};

}  // namespace qb::table
