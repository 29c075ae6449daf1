// A mixture of normal laws for the rows of a standardised table with holes, fitted by EM. Each
// group's covariance is shrunk towards the one that they share.
#pragma once

#include "math/random.h"
#include "models/table/holes.h"

namespace qb::table {

struct Group {
  Vector mean;
  Matrix precision;
  double log_weight;  // with half the precision's log determinant
};

// Each strength is a number of rows.
struct Shrinkage {
  double to_diagonal;
  double to_shared;
  double ridge;
};

class Mixture {
 public:
  explicit Mixture(std::vector<Group> groups = {}) : groups_(std::move(groups)) {}

  // From k-means on a table with no holes, whose columns are weighted at random.
  void start(const Table& filled, Index groups, const Shrinkage& shrinkage, Stream& stream,
             Isa isa);

  // One step of EM, where a hole is NaN. Returns the largest relative change in the first group's
  // variance of a column given the others.
  double improve(const Table& values, const Shrinkage& shrinkage, Isa isa);

  // Adds `share` of each hole's conditional mean to its place in `out`.
  void fill(const Table& values, Range rows, double share, Table& out, Isa isa) const;

  const std::vector<Group>& groups() const { return groups_; }

 private:
  // For some rows: each group's version of them, less its mean, and its share in each.
  struct Expectation {
    std::vector<Table> deviations;
    Matrix shares;  // a column for each row
  };

  struct Sums {
    double weight;
    Vector first;  // about the group's present mean
    Table second;
  };

  Expectation expect(const Table& values, Range rows, Isa isa) const;
  std::vector<Sums> zero_sums(Index width) const;
  void add_up(const Table& values, Range rows, const Expectation& found, std::vector<Sums>& sums,
              Isa isa) const;
  void maximise(const std::vector<Sums>& sums, const Shrinkage& shrinkage);

  std::vector<Group> groups_;
};

}  // namespace qb::table
