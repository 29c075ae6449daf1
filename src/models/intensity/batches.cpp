#include "models/intensity/batches.h"

#include <stdexcept>

#include "math/bisect.h"
#include "math/special.h"

namespace qb::intensity {
namespace {

// From factors that are all but free, to ones within a thousandth of 1.
constexpr double kLeastLogShape = -1;
constexpr double kMostLogShape = 14;

// The sum of `term(counts, their expectation at a factor of 1)` over the batches from `first`.
template <class Term>
double sum_terms(const std::array<Table, 2>& sums, Index first, const Term& term) {
  double total = 0;
  for (Index g = first; g < sums[0].rows(); ++g) {
    for (Index j = 0; j < sums[0].cols(); ++j) total += term(sums[0](g, j), sums[1](g, j));
  }
  return total;
}

}  // namespace

double Batches::update(std::array<Table, 2> sums, double alpha) {
  sums[0] *= alpha;
  for (Index g = 0; g < factors_.rows(); ++g) {
    row_of(sums[1], g) = alpha * row_of(sums[1], g).cwiseMax(0).cwiseQuotient(row_of(factors_, g));
  }
  if (learns_shape_) {
    // With the factors integrated out, the counts are negative binomial.
    const auto rises = [&](double log_shape) {
      const double shape = std::exp(log_shape);
      const double alone = log_shape - digamma(shape);
      return sum_terms(sums, held_, [&](double count, double mean) {
               return alone + digamma(shape + count) - std::log(shape + mean) +
                      (mean - count) / (shape + mean);
             }) > 0;
    };
    const double now = std::log(shape_);
    shape_ = std::exp(
        bisect(std::max(now - 1, kLeastLogShape), std::min(now + 1, kMostLogShape), 8, rises));
  }
  for (Index g = held_; g < factors_.rows(); ++g) {
    row_of(factors_, g) =
        (row_of(sums[0], g).array() + shape_) / (row_of(sums[1], g).array() + shape_);
  }
  return sum_terms(sums, held_, [&](double count, double mean) {
    const double factor = (shape_ + count) / (shape_ + mean);
    return shape_ * (factor - 1 - std::log(factor)) + std::log1p(count / shape_) / 2;
  });
}

Vector Batches::centre() {
  Vector means = sum_rows(factors_, {0, factors_.rows()}) / static_cast<double>(factors_.rows());
  for (Index g = 0; g < factors_.rows(); ++g) row_of(factors_, g).array() /= means.array();
  return means;
}

void Batches::archive(Archive& archive) {
  const Index count = factors_.rows();
  const Index columns = factors_.cols();
  archive("factors", factors_)("shape", shape_);
  if (factors_.rows() != count || factors_.cols() != columns) {
    throw std::invalid_argument("the saved batches do not fit the data");
  }
}

}  // namespace qb::intensity
