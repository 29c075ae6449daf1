#include "models/table/filling.h"

#include "models/table/holes.h"

namespace qb::table {

Filling::Filling(const Plan& plan, const MatrixView& terms, const Runtime& runtime)
    : plan_(&plan),
      terms_(terms.rows, terms.cols + 1),
      bins_(plan.codes.rows * plan.codes.cols),
      labels_(plan.codes.cols) {
  runtime.for_each(split_evenly(terms.rows, 50 * terms.cols), [&](Range rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      terms_(i, 0) = 1;
      for (Index t = 0; t < terms.cols; ++t) terms_(i, t + 1) = terms(i, t);
      for (Index j = 0; j < plan.codes.cols; ++j) set_bin(i, j);
    }
  });
  for (Index j = 0; j < plan.codes.cols; ++j) {
    for (Index i = 0; i < terms.rows && plan.columns[j].levels > 0; ++i) {
      const double code = plan.codes(i, j);
      labels_[j].push_back(std::isnan(code) ? -1 : static_cast<std::int32_t>(code) - 1);
    }
  }
  sum_gram(runtime.isa());
}

void Filling::set_bin(Index i, Index j) {
  const Column& column = plan_->columns[j];
  if (column.terms.size() == 0) return;
  bins_[i * plan_->codes.cols + j] = column.bin(terms_(i, column.terms.begin));
}

void Filling::sum_gram(Isa isa) {
  gram_ = Table(terms_.cols(), terms_.cols());
  multiply_add(terms_.view().row_range({0, plan_->trained}).transposed(), terms_, gram_, isa);
}

void Filling::scatter(const Matrix& precision, Stream& stream, Isa isa) {
  const Index width = terms_.cols() - 1;
  Holes holes(width);
  std::vector<double> codes(width);
  for (Index i = 0; i < terms_.rows(); ++i) {
    for (Index j = 0; j < plan_->codes.cols; ++j) {
      const Range own = plan_->columns[j].terms;
      std::fill_n(codes.begin() + own.begin - 1, own.size(), plan_->codes(i, j));
    }
    holes.find(codes.data(), width);
    holes.factorise(precision);
    std::generate_n(holes.whitened(), holes.count(), [&] { return stream.normal(); });
    holes.step(terms_.row(i) + 1);
  }
  for (Index j = 0; j < plan_->codes.cols; ++j) {
    const Column& column = plan_->columns[j];
    for (Index h = 0; h < column.holes(); ++h) set_bin(column.rows[column.donors + h], j);
  }
  sum_gram(isa);
}

// Only the holes' rows change, so the Gram matrix follows at a cost of one row for each.
void Filling::set(Index j, const double* codes) {
  const Column& column = plan_->columns[j];
  const std::int32_t* holes = column.rows.data() + column.donors;
  for (Index t = column.terms.begin; t < column.terms.end; ++t) {
    for (Index h = 0; h < column.holes(); ++h) {
      const double term = column.levels == 0 ? codes[h]
                                             : column.scores(static_cast<Index>(codes[h]) - 1,
                                                             t - column.terms.begin);
      const double change = term - terms_(holes[h], t);
      if (change == 0) continue;
      row_of(gram_, t) += change * row_of(terms_, holes[h]);
      gram_(t, t) += change * term;
      terms_(holes[h], t) = term;
    }
    for (Index other = 0; other < gram_.rows(); ++other) gram_(other, t) = gram_(t, other);
  }
  for (Index h = 0; h < column.holes(); ++h) {
    set_bin(holes[h], j);
    if (column.levels > 0) labels_[j][holes[h]] = static_cast<std::int32_t>(codes[h]) - 1;
  }
}

// From the donors, or from all the rows less the holes if those are fewer.
Matrix Filling::donor_gram(const Column& column, const std::vector<Index>& terms, Isa isa) const {
  constexpr Index kRowsAtOnce = 128;
  const auto width = static_cast<Index>(terms.size());
  const bool by_holes = plan_->first_open == 0 && column.holes() < column.donors;
  const std::int32_t* rows = column.rows.data() + (by_holes ? column.donors : 0);
  const Index count = by_holes ? column.holes() : column.donors;
  Table sums(width, width);
  Table some(std::min(kRowsAtOnce, count), width);
  for (Index first = 0; first < count; first += kRowsAtOnce) {
    const Index size = std::min(kRowsAtOnce, count - first);
    for (Index k = 0; k < size; ++k) {
      const double* row = terms_.row(rows[first + k]);
      std::transform(terms.begin(), terms.end(), some.row(k), [&](Index t) { return row[t]; });
    }
    multiply_add(some.view().row_range({0, size}).transposed(), some, sums, isa);
  }
  return Matrix::NullaryExpr(width, width, [&](Index a, Index b) {
    return by_holes ? gram_(terms[a], terms[b]) - sums(a, b) : sums(a, b);
  });
}

}  // namespace qb::table
