#include "models/completion/sites.h"

#include "likelihoods/own_step.h"

namespace qb::completion {
namespace {

constexpr Likelihood::Form kSite = Likelihood::Form::site;

// A line's moments of (u, r, 1), laid out to meet the other side's of (v, c, 1) in a dot product.
// The offset meets the unit; without offsets the unit meets nothing.
void lay_out(const double* moments, Index dimension, bool offsets, Vector& squares, Vector& means) {
  const Index used = offsets ? dimension + 1 : dimension;
  const auto partner = [&](Index a) {
    return offsets && a >= dimension - 1 ? 2 * dimension - 1 - a : a;
  };
  for (Index a = 0; a < used; ++a) {
    means[a] = moments[packed_at(dimension, partner(a))];
    for (Index b = 0; b <= a; ++b) {
      squares[packed_at(a, b)] = (a == b ? 1 : 2) * moments[packed_at(partner(a), partner(b))];
    }
  }
}

// Adds up `visit(first, terms)` over runs of the cells, each evaluated at `own`.
template <class Visit>
Vector sum_terms(const Likelihood& likelihood, const Vector& own, const SparseView& cells,
                 const Predictors& at, Index size, const Runtime& runtime, const Visit& visit) {
  const Vector zeros = Vector::Zero(size);
  Vector sums = runtime.sum(split_evenly(cells.entries(), 200), zeros, [&](Range run) {
    Terms terms(run.size(), own);
    std::copy_n(cells.value + run.begin, run.size(), terms.response());
    std::copy_n(at.mean.data() + run.begin, run.size(), terms.mean());
    std::copy_n(at.variance.data() + run.begin, run.size(), terms.variance());
    likelihood.evaluate(kSite, terms, runtime.isa());
    return visit(run.begin, terms);
  });
  merge(sums, runtime);
  return sums;
}

double total_value(Terms& terms) { return Eigen::Map<Vector>(terms.value(), terms.count()).sum(); }

}  // namespace

Predictors predictors(const SparseView& cells, Side& lines, Side& others, bool offsets,
                      const Runtime& runtime) {
  const Table& own = lines.moments(runtime);
  const Table& other = others.moments(runtime);
  const Index d = lines.dimension();
  Predictors out{Buffer<double>(cells.entries()), Buffer<double>(cells.entries())};
  runtime.for_each(split_rows(cells, own.cols() + 8, 4 * own.cols()), [&](Range rows) {
    Vector squares = Vector::Zero(own.cols());
    Vector means = Vector::Zero(d + 1);
    for (Index i = rows.begin; i < rows.end; ++i) {
      lay_out(own.row(i), d, offsets, squares, means);
      for (Index e = cells.start[i]; e < cells.start[i + 1]; ++e) {
        const auto moments = row_of(other, cells.index[e]);
        out.mean[e] = means.dot(moments.tail(d + 1));
        out.variance[e] = std::max(squares.dot(moments) - out.mean[e] * out.mean[e], 0.0);
      }
    }
  });
  return out;
}

Sites Response::sites(const SparseView& cells, const Predictors& at, const Runtime& runtime) const {
  Sites out{Buffer<double>(cells.entries()), Buffer<double>(cells.entries())};
  const Vector sums =
      sum_terms(*likelihood, own, cells, at, 3, runtime, [&](Index first, Terms& terms) {
        Vector part = Vector::Zero(3);
        for (Index k = 0; k < terms.count(); ++k) {
          const double curvature = std::max(terms.curvature()[k], 1e-300);
          const double step = terms.slope()[k] / curvature;
          out.values[first + k] = terms.mean()[k] - step;
          out.weights[first + k] = curvature;
          part[0] += terms.value()[k] - curvature * (step * step + terms.variance()[k]) / 2;
          part[1] += curvature;
        }
        part[2] = static_cast<double>(terms.count());
        return part;
      });
  out.remainder = sums[0];
  out.precision = sums[1] / sums[2];
  for (double& weight : out.weights) weight /= out.precision;
  return out;
}

void Response::learn(const SparseView& cells, const Predictors& at, double alpha,
                     const Runtime& runtime) {
  const Index m = own.size();
  if (m == 0) return;
  const Vector sums = alpha * sum_terms(*likelihood, own, cells, at, 1 + m + m * m, runtime,
                                        [&](Index /*first*/, Terms& terms) {
                                          Table crossed;
                                          const Matrix hessian = likelihood->differentiate(
                                              kSite, terms, crossed, runtime.isa());
                                          Vector part(1 + m + m * m);
                                          part << total_value(terms), terms.own_slope(),
                                              Eigen::Map<const Vector>(hessian.data(), m * m);
                                          return part;
                                        });
  Matrix hessian = Eigen::Map<const Matrix>(sums.data() + 1 + m, m, m);
  hessian.diagonal() += prior.precision;
  Vector step = own_step(mended_inverse_root(hessian, prior.precision.minCoeff()),
                         sums.segment(1, m) + prior.gradient(own));
  const auto value = [](Index /*first*/, Terms& terms) -> Vector {
    return Vector::Constant(1, total_value(terms));
  };
  for (int tries = 0; tries < 4; ++tries, step /= 4) {
    const Vector next = own + step;
    const double loss = alpha * sum_terms(*likelihood, next, cells, at, 1, runtime, value)[0];
    if (loss + prior.penalty(next) > sums[0] + prior.penalty(own)) continue;
    own = next;
    return;
  }
}

}  // namespace qb::completion
