// Covariates of a side's rows. A row's block has the prior mean B'f, and B's row for covariate f is
// normal with the block's own variances times that covariate's relevance. B integrates out.
#pragma once

#include "math/linear.h"
#include "models/variance.h"

namespace qb::completion {

class Covariates {
 public:
  // The features have a row for each of the side's, and perhaps no columns. Rows count by their
  // `weights`, if there are any. The runtime, here and below, merges sums over the side's rows.
  Covariates(Table features, Vector weights, const InverseGamma& relevance, const Runtime& runtime);

  Index count() const { return features_.cols(); }

  // Follows the side: its new E (x, 1), or a map of those.
  void observe(Table means, const Runtime& runtime);
  void transform(const Matrix& map);

  // The standardised features, and the same as observe() from their products with E (x, 1).
  const Table& features() const { return features_; }
  void observe_products(Matrix cross) { earlier_cross_ = std::exchange(cross_, std::move(cross)); }

  // B's mean, carried on by a share of its last move. Lines with few cells mostly repeat the prior
  // mean that they were given, so that B would otherwise creep.
  Matrix coefficients_ahead(double momentum) const;

  // The part of the side's total second moments that the covariates account for.
  Matrix explained() const;

  // B's mean, or a draw of it. `precision` is the block's prior precision.
  Matrix coefficients(const Vector& precision, const Take& take) const;

  // A draw of B is its mean plus a linear map of standard normals, its deviates.
  Matrix from_deviates(const Matrix& deviates, const Vector& precision) const;
  Matrix deviates(const Matrix& coefficients, const Vector& precision) const;

  Table prior_means(const Matrix& coefficients, const Runtime& runtime) const {
    return times(features_, coefficients, runtime);
  }

  // The same coefficients for the features as they were given, with the intercept as one more row.
  Matrix as_given(const Matrix& coefficients) const;

  // Shrinks the covariates that explain nothing.
  void update_relevance(const Vector& precision, const Take& take);
  void forget_relevance();

  // It holds after update_relevance().
  double objective() const { return objective_; }

  void archive(Archive& archive);

 private:
  void factorise();

  Table features_;  // standardised
  Vector weights_;
  Vector centres_;
  Vector scales_;
  Matrix gram_;
  std::vector<Variance> relevance_;
  InverseRoot spread_;    // of B's covariance between covariates
  Matrix cross_;          // the features' products with E (x, 1)
  Matrix earlier_cross_;  // before the last update of the side
  double objective_ = 0;
};

}  // namespace qb::completion
