// A sample of one side's lines, as shares of the components in each.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "math/linear.h"

namespace qb::cone {

// For each of this process's lines, its place in the sample from 1, or else 0.
using Places = std::vector<int>;

struct Sample {
  std::array<Places, 2> places;
  std::array<Index, 2> counts{};
};

// One side of a fit. `variance` and `precision` are called on any thread.
struct Lines {
  int axis;
  const Sample* sample;
  MatrixView means;
  std::function<double(Index, Index)> variance;  // of an entry, under VB

  // Of each line's log likelihood at its means. The slopes are asked for first, and a precision
  // covers only this process's cells.
  std::function<Table()> slopes;
  std::function<Matrix(Index)> precision;

  // How many times its noise a line may stray from the cone, in variance.
  double dispersion = 1;
};

// For each line, the shares that the data alone would give, and their covariance, row after row.
struct Estimates {
  Table shares;
  Table covariances;
};

// The components on the other side, as columns that sum to 1 over all its lines.
struct Profiles {
  Table means;
  Table sds;
};

// Every process gets the whole sample from these, and so finds the same cone.
Vector component_sums(const Lines& lines, const Runtime& runtime);
Estimates estimates_of(const Lines& lines, const Vector& other_sums, const Runtime& runtime);
Profiles profiles_of(const Lines& lines, const Vector& sums, const Runtime& runtime);

// What multiplies one side when `map` does the other.
inline Matrix dual(const Matrix& map) { return solve_positive(product(map, map.transpose()), map); }

}  // namespace qb::cone
