// What a side does in its diagonal form.
#include "math/product.h"
#include "models/completion/side.h"

namespace qb::completion {

Matrix DiagonalSums::moments(Counting counting) const {
  Matrix total = products[counting];
  total.diagonal().head(variances[counting].size()) += variances[counting];
  return total;
}

DiagonalSums& DiagonalSums::operator+=(const DiagonalSums& other) {
  for (const Counting counting : kCountings) {
    products[counting] += other.products[counting];
    variances[counting] += other.variances[counting];
  }
  return *this;
}

void DiagonalSums::merge(const Runtime& runtime) {
  for (const Counting counting : kCountings) {
    qb::merge(products[counting], runtime);
    qb::merge(variances[counting], runtime);
  }
}

void Side::make_diagonal(const std::vector<double>& counts, const Runtime& runtime) {
  if (diagonal_) return;
  variances_ = variances(runtime);
  moments_ = means(runtime);
  pending_ = Matrix::Identity(dimension() + 1, dimension() + 1);
  diagonal_ = true;
  add_up_diagonal(counts, runtime);
}

double Side::total_variance(Index entry) const {
  const Vector& sums = sums_.variances[DiagonalSums::by_rows];
  return pending_.row(entry).head(sums.size()).cwiseAbs2().dot(sums);
}

void Side::finish_update(Table means, Table variances, DiagonalSums sums, Matrix basis) {
  moments_ = std::move(means);
  variances_ = std::move(variances);
  sums_ = std::move(sums);
  pending_ = std::move(basis);
  total_ = product(product(pending_, sums_.moments(DiagonalSums::by_rows)), pending_.transpose());
}

// The values become further entries of z, before the 1.
void Side::fill_diagonal(Index first, const Table& values) {
  const Index old = variances_.cols();
  const Index added = values.cols();
  Table means(size(), old + added + 1);
  for (Index i = 0; i < size(); ++i) {
    *std::copy_n(values.row(i), added, std::copy_n(moments_.row(i), old, means.row(i))) = 1;
  }
  moments_ = std::move(means);
  variances_ = side_by_side(variances_, Table(size(), added));
  Matrix basis = Matrix::Zero(pending_.rows(), old + added + 1);
  basis.leftCols(old) = pending_.leftCols(old);
  basis.block(first, old, added, added).setIdentity();
  basis.col(old + added) = pending_.col(old);
  pending_ = std::move(basis);
}

// The noise's weights only sharpen the next basis, so they can be left out here.
void Side::add_up_diagonal(const std::vector<double>& counts, const Runtime& runtime) {
  Table counted = moments_;
  Vector plain = Vector::Zero(variances_.cols());
  Vector by_cells = plain;
  for (Index i = 0; i < size(); ++i) {
    row_of(counted, i) *= counts[i];
    plain += row_of(variances_, i);
    by_cells += counts[i] * row_of(variances_, i);
  }
  merge(plain, runtime);
  merge(by_cells, runtime);
  const Matrix products = cross_product(counted, moments_, runtime);
  sums_ = {{cross_product(moments_, moments_, runtime), products, products},
           {plain, by_cells, by_cells}};
  total_ = product(product(pending_, sums_.moments(DiagonalSums::by_rows)), pending_.transpose());
}

// Each entry of z adds its variance times the outer product of its column of the basis.
void Side::expand(const Runtime& runtime) {
  const Index order = dimension() + 1;
  Table outer(variances_.cols(), packed_size(order));
  for (Index k = 0; k < outer.rows(); ++k) {
    for (Index a = 0; a < order; ++a) {
      row_of(outer, k).segment(packed_size(a), a + 1) =
          pending_(a, k) * pending_.col(k).head(a + 1);
    }
  }
  const Table centres = means(runtime);
  moments_.reshape_unset(size(), outer.cols());
  runtime.for_each(split_evenly(size(), (outer.rows() + 8) * outer.cols(), 4), [&](Range rows) {
    Table part(rows.size(), outer.cols());
    for (Index i = rows.begin; i < rows.end; ++i) {
      const auto mean = row_of(centres, i);
      for (Index a = 0; a < order; ++a) {
        row_of(part, i - rows.begin).segment(packed_size(a), a + 1) = mean[a] * mean.head(a + 1);
      }
    }
    multiply_add(variances_.view().row_range(rows), outer, part, runtime.isa());
    std::copy_n(part.row(0), rows.size() * part.stride(), moments_.row(rows.begin));
  });
  begin_update();
}

}  // namespace qb::completion
