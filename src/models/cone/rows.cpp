#include "models/cone/rows.h"

#include "math/product.h"

namespace qb::cone {
namespace {

// A share that is surely 0 keeps this much of its variance, so that its prior can be taken out.
constexpr double kLeastKept = 1e-4;

// covariance -= gain c c', c being its row k, and means += shift c.
struct Condition {
  template <Index W>
  QB_INLINE static void run(double* covariance, double* means, Index k, const Table& like,
                            double gain, double shift) {
    using S = Simd<W>;
    const Index stride = like.stride();
    double* own = covariance + k * stride;
    for (Index l = 0; l < like.cols(); ++l) {
      const double factor = l == k ? 0 : gain * own[l];
      for (Index m = 0; m < stride; m += W) {
        *S::at(covariance + l * stride + m) -= factor * *S::at(own + m);
      }
    }
    const double kept = 1 - gain * own[k];
    for (Index m = 0; m < stride; m += W) {
      *S::at(means + m) += shift * *S::at(own + m);
      *S::at(own + m) *= kept;
    }
  }
};

}  // namespace

RowShares::RowShares(const Estimates& estimates, const Runtime& runtime)
    : estimates_(estimates),
      runtime_(runtime),
      means_(estimates.shares.rows(), estimates.shares.cols()),
      covariances_(estimates.covariances.rows(), rank()),
      precisions_(means_),
      pulls_(means_) {}

void RowShares::turn(const Matrix& map, double inflation) {
  const Table turning(view_of(map));
  means_ = times(estimates_.shares, map, runtime_);
  runtime_.for_each(blocks(), [&](Range rows) {
    Table half(rank(), rank());
    for (Index i = rows.begin; i < rows.end; ++i) turn_row(i, turning, inflation, half);
  });
}

void RowShares::turn_row(Index i, const Table& map, double inflation, Table& half) {
  Table whole(rank(), rank());
  std::fill_n(half.row(0), rank() * half.stride(), 0.0);
  multiply_add(estimates_.covariances.view().row_range({i * rank(), (i + 1) * rank()}), map, half,
               runtime_.isa());
  multiply_add(half.view().transposed(), map, whole, runtime_.isa());
  whole *= inflation;
  std::copy_n(whole.row(0), rank() * whole.stride(), covariances_.row(i * rank()));
  for (Index k = 0; k < rank(); ++k) include(i, k, precisions_(i, k), pulls_(i, k));
}

void RowShares::include(Index i, Index k, double precision, double pull) {
  const double share = 1 / (1 + precision * covariances_(i * rank() + k, k));
  dispatch<Condition>(runtime_.isa(), covariances_.row(i * rank()), means_.row(i), k, means_,
                      precision * share, (pull - precision * means_(i, k)) * share);
}

double RowShares::left(Index i, Index k) const {
  return std::max(1 - precisions_(i, k) * covariances_(i * rank() + k, k), kLeastKept * kLeastKept);
}

void RowShares::propagate(const std::vector<SharePrior>& priors) {
  runtime_.for_each(blocks(), [&](Range rows) {
    for (Index k = 0; k < rank(); ++k) propagate(rows, k, priors[k]);
  });
}

void RowShares::propagate(Range rows, Index k, const SharePrior& prior) {
  Vector centres(rows.size());
  Vector variances(rows.size());
  for (Index r = 0, i = rows.begin; i < rows.end; ++r, ++i) {
    variances[r] = covariances_(i * rank() + k, k) / left(i, k);
    centres[r] = means_(i, k) + variances[r] * (precisions_(i, k) * means_(i, k) - pulls_(i, k));
  }
  const Tilted tilted(centres, variances, prior, runtime_.isa());
  for (Index r = 0, i = rows.begin; i < rows.end; ++r, ++i) {
    const double variance = std::clamp(tilted.variance[r], kLeastKept * variances[r], variances[r]);
    const double precision = 1 / variance - 1 / variances[r];
    const double pull = tilted.mean[r] / variance - centres[r] / variances[r];
    include(i, k, precision - precisions_(i, k), pull - pulls_(i, k));
    precisions_(i, k) = precision;
    pulls_(i, k) = pull;
  }
}

void RowShares::stretch(const Vector& factors) {
  for (Index i = 0; i < means_.rows(); ++i) {
    for (Index k = 0; k < rank(); ++k) {
      pulls_(i, k) /= factors[k];
      precisions_(i, k) /= factors[k] * factors[k];
    }
  }
}

Cavities RowShares::cavities(Index k) const {
  Cavities out{means_, means_};
  for (Index i = 0; i < means_.rows(); ++i) {
    const double widening = 1 / left(i, k);
    const double shift = precisions_(i, k) * means_(i, k) - pulls_(i, k);
    for (Index l = 0; l < rank(); ++l) {
      out.covariances(i, l) = covariances_(i * rank() + k, l) * widening;
      out.means(i, l) += shift * out.covariances(i, l);
    }
  }
  return out;
}

}  // namespace qb::cone
