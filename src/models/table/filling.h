// A table with something in every hole, in each of the forms that a column's models read.
#pragma once

#include "models/table/plan.h"

namespace qb::table {

class Filling {
 public:
  // `terms` has no holes. A label in a hole is unknown until it is set.
  Filling(const Plan& plan, const MatrixView& terms, const Runtime& runtime);

  // Adds normal noise to each row's holes, by their covariance given the rest of the row.
  void scatter(const Matrix& precision, Stream& stream, Isa isa);

  // One code for each hole of the column.
  void set(Index j, const double* codes);

  const Table& terms() const { return terms_; }
  const std::uint8_t* bins(Index i) const { return bins_.data() + i * plan_->codes.cols; }

  Index levels(Index j) const { return plan_->columns[j].levels; }

  // Each row's label, counted from 0, or -1.
  const std::vector<std::int32_t>& labels(Index j) const { return labels_[j]; }

  // The products of some terms, summed over the column's donors.
  Matrix donor_gram(const Column& column, const std::vector<Index>& terms, Isa isa) const;

 private:
  void set_bin(Index i, Index j);
  void sum_gram(Isa isa);

  const Plan* plan_;
  Table terms_;
  Table gram_;  // over the trained rows
  std::vector<std::uint8_t> bins_;
  std::vector<std::vector<std::int32_t>> labels_;
};

}  // namespace qb::table
