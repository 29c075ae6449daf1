#include "models/completion/conditional.h"

#include <algorithm>

#include "math/gaussian_batch.h"
#include "math/ziggurat.h"

namespace qb::completion {
namespace {

// The dot product of these with sums times moments is the squared error.
Table error_signs(Index dimension) {
  Table signs(1, packed_size(dimension + 1));
  row_of(signs, 0).setConstant(2);
  row_of(signs, 0).tail(dimension + 1) *= -1;
  for (Index l = 0; l <= dimension; ++l) signs(0, packed_at(l, l)) = 1;
  return signs;
}

// Copies some rows' sums to `before`, and then gives each its weight.
struct KeepAndWeigh {
  template <Index W>
  QB_INLINE static void run(Table* sums, Range rows, const Updating& how, Table* before) {
    using Vec = typename Simd<W>::Vec;
    const Index stride = sums->stride();
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double weight = weight_of(how.row_weights, i) / weight_of(how.prior_weights, i);
      Vec* own = Simd<W>::at(sums->row(i));
      Vec* kept = Simd<W>::at(before->row(i - rows.begin));
      for (Index v = 0; v < stride / W; ++v) {
        kept[v] = own[v];
        own[v] *= weight;
      }
    }
  }
};

// Sets the `errors` of some rows, from their sums `before` and their new moments.
struct Summarise {
  template <Index W>
  QB_INLINE static Updated run(const Table& moments, Range rows, const Table& before,
                               const Table& signs, const Updating& how, double* errors) {
    using Vec = typename Simd<W>::Vec;
    const Index vectors = moments.stride() / W;
    const bool drawn = how.take.is_draw();
    Table totals(2, moments.cols());
    Vec* total = Simd<W>::at(totals.row(0));
    Vec* terms = Simd<W>::at(totals.row(1));
    const Vec* sign = Simd<W>::at(signs.row(0));
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double pull = weight_of(how.prior_weights, i);
      const double weight = weight_of(how.row_weights, i);
      const Vec* own = Simd<W>::at(moments.row(i));
      const Vec* sums = Simd<W>::at(before.row(i - rows.begin));
      Vec error = {};
      for (Index v = 0; v < vectors; ++v) {
        const Vec products = own[v] * sums[v];
        error += products * sign[v];
        total[v] += own[v] * pull;
        if (drawn) terms[v] += products * weight;
      }
      errors[i - how.rows.begin] = std::max(Simd<W>::sum(&error), 0.0);
    }
    return {row_of(totals, 0), row_of(totals, 1), 0, Vector()};
  }
};

// The solver has one prior for all rows, so a row's sums are divided by its prior weight, or
// `pull`. That leaves the mean right, and these two widen the spread to match.
std::vector<double> deviates(const Updating& how, Range rows, Index dimension) {
  // One spare keeps data() from being null, which would ask for moments in place of a draw.
  std::vector<double> normals(rows.size() * dimension + 1);
  const Take take = how.take.within(how.axis, rows.begin);
  if (how.previous) {
    fill_with_normals(normals, take.stream());
  } else {
    for (double& normal : normals) normal = take.normal();
  }
  for (Index k = 0; k < rows.size() * dimension && how.prior_weights.size() > 0; ++k) {
    normals[k] /= std::sqrt(how.prior_weights[rows.begin + k / dimension]);
  }
  return normals;
}

void widen(double* moments, Index dimension, double pull) {
  const double* mean = moments + packed_size(dimension);
  for (Index a = 0; a < dimension; ++a) {
    for (Index b = 0; b <= a; ++b, ++moments) {
      *moments = mean[a] * mean[b] + (*moments - mean[a] * mean[b]) / pull;
    }
  }
}

}  // namespace

Updated& Updated::operator+=(const Updated& other) {
  moments += other.moments;
  terms += other.terms;
  log_det += other.log_det;
  return *this;
}

void Updated::append(const Updated& next) {
  *this += next;
  errors.conservativeResize(errors.size() + next.errors.size());
  errors.tail(next.errors.size()) = next.errors;
}

Updated no_update(Index dimension) {
  const Vector zeros = Vector::Zero(packed_size(dimension + 1));
  return Updated{zeros, zeros, 0, Vector()};
}

Updated update(Table& sums, const BlockPrior& prior, const Updating& how, const Runtime& runtime) {
  const Index d = prior.mean.size();
  const RidgePrior ridge{d, prior.mean.data(), prior.precision.data(), how.weight};
  const Table signs = error_signs(d);
  const Vector stiffness = prior.precision / how.weight;
  const bool drawn = how.take.is_draw();
  Vector errors(how.rows.size());
  const Blocks blocks = split_evenly(how.rows, (d + 16) * sums.cols() / 2, 4 * kMaxLanes);
  Updated sum = runtime.sum(blocks, no_update(d), [&](Range rows) {
    Table before;
    before.reshape_unset(rows.size(), sums.cols());
    dispatch<KeepAndWeigh>(runtime.isa(), &sums, rows, how, &before);
    for (Index i = rows.begin; i < rows.end && prior.shifts.rows() > 0; ++i) {
      row_of(sums, i).segment(packed_size(d), d) += stiffness.cwiseProduct(row_of(prior.shifts, i));
    }
    std::vector<double> normals = drawn ? deviates(how, rows, d) : std::vector<double>();
    double log_det = 0;
    if (how.previous) {
      relax_ridges(sums, rows, ridge, normals.data(), *how.previous, how.correlation,
                   runtime.isa());
    } else {
      log_det = solve_ridges(sums, rows, ridge, drawn ? normals.data() : nullptr, runtime.isa());
    }
    for (Index i = rows.begin; i < rows.end && !drawn; ++i) {
      if (weight_of(how.prior_weights, i) != 1) widen(sums.row(i), d, how.prior_weights[i]);
    }
    Updated part =
        dispatch<Summarise>(runtime.isa(), sums, rows, before, signs, how, errors.data());
    part.log_det = log_det;
    return part;
  });
  sum.errors = std::move(errors);
  return sum;
}

}  // namespace qb::completion
