// A table for chained equations: each column is drawn in turn, given the others.
//
// A column enters linear models as its *terms*: a number as itself, and a label as its scores. Its
// *donors* are the rows that have it. Trees see a column as the *bin* of its first term.
#pragma once

#include <cstdint>
#include <vector>

#include "math/linear.h"

namespace qb::table {

constexpr Index kBins = 256;

// A tree predicts so many of a column's first terms at most.
constexpr Index kMostTargets = 3;

enum class Method { none, normal, trees };

struct Column {
  Method method = Method::none;
  double leaf_weight = 1;  // the least, where a row weighs 1 on average
  Index levels = 0;        // 0 for numbers
  Matrix scores;           // a row for each label
  Range terms{};           // a column that only groups the rows has none
  Index targets = 0;

  // What it is drawn from. Features are columns, of which each tree takes the first and some
  // others.
  std::vector<Index> predictors;  // terms, the strongest first
  std::vector<Index> effects;     // columns of labels, as random intercepts
  std::vector<Index> features;

  std::vector<std::int32_t> rows;  // the donors, and then the holes to fill
  Index donors = 0;
  std::vector<double> sorted;  // the donors' first terms
  std::vector<double> cuts;    // between the bins

  Index holes() const { return static_cast<Index>(rows.size()) - donors; }
  std::uint8_t bin(double term) const;
};

struct Plan {
  MatrixView codes;  // a number, a label counted from 1, or NaN
  Index trained;     // only so many first rows are donors
  Index first_open;  // the holes before this row are left
  std::vector<Column> columns;

  // Sets each column's rows and bins. Term 0 is the intercept, which `terms` lacks.
  void index(const MatrixView& terms, const Runtime& runtime);

  // The place of each column's first hole among them all, and then their number.
  std::vector<Index> hole_starts() const;
};

}  // namespace qb::table
