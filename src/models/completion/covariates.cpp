#include "models/completion/covariates.h"

#include <stdexcept>

namespace qb::completion {
namespace {

constexpr double kFirstRelevance = 0.1;

Table weighted(Table values, const Vector& weights) {
  for (Index i = 0; i < weights.size(); ++i) row_of(values, i) *= weights[i];
  return values;
}

}  // namespace

Covariates::Covariates(Table features, Vector weights, const InverseGamma& relevance,
                       const Runtime& runtime)
    : features_(std::move(features)),
      weights_(std::move(weights)),
      relevance_(count(), Variance(relevance, kFirstRelevance)) {
  const double rows =
      runtime.merged(weights_.size() > 0 ? weights_.sum() : static_cast<double>(features_.rows()));
  const Range all{0, features_.rows()};
  const bool even = weights_.size() == 0;
  centres_ =
      (even ? sum_rows(features_, all) : sum_rows(weighted(features_, weights_), all)) / rows;
  merge(centres_, runtime);
  for (Index i = 0; i < features_.rows(); ++i) row_of(features_, i) -= centres_;
  gram_ = even ? cross_product(features_, features_, runtime)
               : cross_product(features_, weighted(features_, weights_), runtime);
  // A constant feature stays near 0, and so does nothing.
  scales_ = (gram_.diagonal() / rows).cwiseSqrt().cwiseMax(1e-6);
  for (Index i = 0; i < features_.rows(); ++i) row_of(features_, i).array() /= scales_.array();
  for (Index f = 0; f < count(); ++f) gram_.col(f).array() /= scales_[f] * scales_.array();
  factorise();
}

void Covariates::factorise() {
  Matrix precision = gram_;
  for (Index f = 0; f < count(); ++f) precision(f, f) += relevance_[f].precision();
  spread_ = inverse_root(precision);
  if (!spread_.exists()) throw std::range_error("the covariates' precision is not positive");
}

void Covariates::observe(Table means, const Runtime& runtime) {
  const Index order = means.cols();
  cross_ = count() > 0 ? cross_product(features_, weighted(std::move(means), weights_), runtime)
                       : Matrix(0, order);
  earlier_cross_ = cross_;
}

void Covariates::transform(const Matrix& map) {
  for (Matrix* cross : {&cross_, &earlier_cross_}) *cross = product(*cross, map.transpose());
}

Matrix Covariates::coefficients_ahead(double momentum) const {
  const Matrix ahead = cross_ + momentum * (cross_ - earlier_cross_);
  return product(spread_.root, product(spread_.root.transpose(), ahead.leftCols(ahead.cols() - 1)));
}

Matrix Covariates::explained() const {
  const Matrix whitened = product(spread_.root.transpose(), cross_);
  return product(whitened.transpose(), whitened);
}

Matrix Covariates::coefficients(const Vector& precision, const Take& take) const {
  Matrix whitened = product(spread_.root.transpose(), cross_.leftCols(precision.size()));
  for (Index l = 0; l < precision.size() && take.is_draw(); ++l) {
    whitened.col(l) += normal_vector(count(), take.stream()) / std::sqrt(precision[l]);
  }
  return product(spread_.root, whitened);
}

Matrix Covariates::from_deviates(const Matrix& deviates, const Vector& precision) const {
  return coefficients(precision, Take::moments()) +
         product(spread_.root, deviates * precision.cwiseSqrt().cwiseInverse().asDiagonal());
}

Matrix Covariates::deviates(const Matrix& coefficients, const Vector& precision) const {
  Matrix excess = product(gram_, coefficients) - cross_.leftCols(precision.size());
  for (Index f = 0; f < count(); ++f)
    excess.row(f) += relevance_[f].precision() * coefficients.row(f);
  return product(spread_.root.transpose(), excess) * precision.cwiseSqrt().asDiagonal();
}

Matrix Covariates::as_given(const Matrix& coefficients) const {
  Matrix given(count() + 1, coefficients.cols());
  given.topRows(count()) = scales_.cwiseInverse().asDiagonal() * coefficients;
  given.bottomRows(1) = product(-centres_.transpose(), given.topRows(count()));
  return given;
}

void Covariates::update_relevance(const Vector& precision, const Take& take) {
  if (count() == 0) return;
  const auto d = static_cast<double>(precision.size());
  const Matrix b = coefficients(precision, take);
  const Matrix mean_squares = product(b.cwiseAbs2(), precision);
  objective_ = 0;
  for (Index f = 0; f < count(); ++f) {
    const double squares =
        mean_squares(f) + (take.is_draw() ? 0 : d * spread_.root.row(f).squaredNorm());
    relevance_[f].update(d, squares, take);
    // B's own squares are in explained(), so they are taken back out.
    objective_ += relevance_[f].objective() - relevance_[f].precision() * squares / 2;
  }
  factorise();
  objective_ -= d * spread_.log_determinant;
}

void Covariates::forget_relevance() {
  for (Variance& relevance : relevance_) relevance = Variance(relevance.prior(), kFirstRelevance);
  factorise();
}

void Covariates::archive(Archive& archive) {
  archive("cross", cross_)("earlier_cross", earlier_cross_)("objective", objective_);
  archive.each("relevance", relevance_);
  if (archive.loading()) factorise();
}

}  // namespace qb::completion
