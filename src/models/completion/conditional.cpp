#include "models/completion/conditional.h"

#include <algorithm>

#include "math/gaussian_batch.h"
#include "math/ziggurat.h"

namespace qb::completion {
namespace {

// The dot product of these with sums times moments is the squared error.
Vector error_signs(Index dimension) {
  Vector signs = Vector::Constant(packed_size(dimension + 1), 2);
  signs.tail(dimension + 1) *= -1;
  for (Index l = 0; l <= dimension; ++l) signs[packed_at(l, l)] = 1;
  return signs;
}

// The solver has one prior for all rows, so a row's sums are divided by its pull. That leaves the
// mean right, and these two widen the spread to match.
std::vector<double> deviates(const Updating& how, Range rows, Index dimension) {
  // One spare keeps data() from being null, which would ask for moments in place of a draw.
  std::vector<double> normals(rows.size() * dimension + 1);
  const Take take = how.take.within(how.axis, rows.begin);
  if (how.previous) {
    fill_with_normals(normals, take.stream());
  } else {
    for (double& normal : normals) normal = take.normal();
  }
  for (Index k = 0; k < rows.size() * dimension && how.pulls.size() > 0; ++k) {
    normals[k] /= std::sqrt(how.pulls[rows.begin + k / dimension]);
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
  const Vector signs = error_signs(d);
  const Vector stiffness = prior.precision / how.weight;
  const bool drawn = how.take.is_draw();
  Vector errors(how.rows.size());
  const Blocks blocks = split_evenly(how.rows, (d + 16) * sums.cols() / 2, 4 * kMaxLanes);
  Updated sum = runtime.sum(blocks, no_update(d), [&](Range rows) {
    Matrix before(sums.cols(), rows.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      before.col(i - rows.begin) = row_of(sums, i);
      const double weight = weight_of(how.row_weights, i) / weight_of(how.pulls, i);
      if (weight != 1) row_of(sums, i) *= weight;
      if (prior.shifts.rows() == 0) continue;
      row_of(sums, i).segment(packed_size(d), d) += stiffness.cwiseProduct(row_of(prior.shifts, i));
    }
    std::vector<double> normals = drawn ? deviates(how, rows, d) : std::vector<double>();
    Updated part = no_update(d);
    if (how.previous) {
      relax_ridges(sums, rows, ridge, normals.data(), *how.previous, how.correlation,
                   runtime.isa());
    } else {
      part.log_det =
          solve_ridges(sums, rows, ridge, drawn ? normals.data() : nullptr, runtime.isa());
    }
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double pull = weight_of(how.pulls, i);
      if (pull != 1 && !drawn) widen(sums.row(i), d, pull);
      const auto products = before.col(i - rows.begin).cwiseProduct(row_of(sums, i));
      errors[i - how.rows.begin] = std::max(products.dot(signs), 0.0);
      if (drawn) part.terms += weight_of(how.row_weights, i) * products;
      part.moments += pull * row_of(sums, i);
    }
    return part;
  });
  sum.errors = std::move(errors);
  return sum;
}

}  // namespace qb::completion
