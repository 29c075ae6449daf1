// The data of a regression, in R's memory, and the passes that sum a loss over it.
#pragma once

#include "inference/gaussian.h"
#include "likelihoods/likelihood.h"

namespace qb::regression {

// A term of the loss is a row of x less `centres`, or else the difference of a pair of rows.
struct Design {
  MatrixView x;  // column by column
  Vector centres;
  Index terms;
  const std::int32_t* plus;  // each pair's rows, from 1; null without pairs
  const std::int32_t* minus;
  const double* response;
  const double* weights;  // null stands for ones
  const double* offset;   // null stands for zeros
  std::shared_ptr<const Likelihood> loss;

  // Unless it is empty, each term is then multiplied by this. It costs less to multiply the
  // coefficients and the sums instead, but that loses digits where columns cancel.
  Matrix recode;
  bool recode_rows;
};

// "Own" parameters are those that the likelihood learns.
struct Sums {
  Sums() = default;
  Sums(Index columns, Index nuisance)
      : derivatives(columns, columns + 1 + nuisance),
        own_derivatives(Matrix::Zero(nuisance, nuisance + 1)) {}

  double value = 0;
  Table derivatives;       // the Hessian; the gradient; the gradient's derivative in each own one
  Matrix own_derivatives;  // their Hessian, then their gradient

  Sums& operator+=(const Sums& other) {
    value += other.value;
    derivatives += other.derivatives;
    own_derivatives += other.own_derivatives;
    return *this;
  }
};

// The expected loss under q, and its derivatives in q's mean. A root with no columns is a point.
Sums expected_loss(const Design& design, const Gaussian& q, const Vector& nuisance,
                   const Runtime& runtime);

// Is given a range of terms with their predictors' moments, and sets their values, slopes and
// curvatures, for each unit of weight. Several threads call it at once.
using TermRule = std::function<void(Range, Terms&)>;

// The same sums, with a rule in place of the expected loss.
Sums sum_by_rule(const Design& design, const Gaussian& q, const TermRule& rule,
                 const Runtime& runtime);

// Writes the mean of each term's linear predictor under q, then the variance of each.
void predictor_moments(const Design& design, const Gaussian& q, double* out,
                       const Runtime& runtime);

// Calls `visit` on ranges of terms, in any order and on several threads, with a row for each term:
// its products with the columns.
void visit_products(const Design& design, const Matrix& columns,
                    const std::function<void(Range, const Table&)>& visit, const Runtime& runtime);

// A point below has the coefficients, then the likelihood's own parameters.

// The loss at each column of `points`.
Vector losses_at(const Design& design, const Matrix& points, const Runtime& runtime);

// The gradient at a point, with the loss as one more entry: over the listed rows, or all. The
// design has no pairs.
Vector loss_gradient(const Design& design, const Vector& point, const std::vector<Index>* batch,
                     const Runtime& runtime);

}  // namespace qb::regression
