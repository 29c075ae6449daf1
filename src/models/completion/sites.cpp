#include "models/completion/sites.h"

#include "likelihoods/nuisance_step.h"
#include "math/slice.h"

namespace qb::completion {
namespace {

// A site has at least this curvature for each unit of squared slope. Far in the logistic's tail the
// working value would otherwise be so large that rounding lost the other cells.
constexpr double kLeastCurvature = 1e-3;

double total_value(Terms& terms) { return dot(terms.value(), terms.weight(), terms.count()); }

// Under a log link, a count r times its mean asks for a step of r - 1, where log(r) would reach it.
// So a step longer than 1 is cut to about its logarithm.
double log_link_curvature(double slope, double curvature) {
  const double size = std::abs(slope);
  return size <= curvature ? curvature : size / (1 + std::log(size / std::max(curvature, 1e-300)));
}

// Writes the sites from `first` on. Returns the sums of their remainders, curvatures and weights.
Vector write_sites(Terms& terms, double least, Index first, Sites& out) {
  Eigen::Vector3d sums = Eigen::Vector3d::Zero();
  for (Index k = 0; k < terms.count(); ++k) {
    const double slope = terms.slope()[k];
    const double curvature = std::max({terms.curvature()[k], least * slope * slope, 1e-30});
    const double step = slope / curvature;
    const double own_loss = (slope * step + curvature * terms.variance()[k]) / 2;
    out.values[first + k] = terms.mean()[k] - step;
    out.weights[first + k] = terms.weight()[k] * curvature;
    sums += terms.weight()[k] * Eigen::Vector3d(terms.value()[k] - own_loss, curvature, 1);
  }
  return sums;
}

}  // namespace

Evaluate Response::form(const Take& take, Isa isa) const {
  const auto wanted = take.is_draw() ? Likelihood::Form::expected : Likelihood::Form::site;
  return [this, wanted, isa](Terms& terms) { likelihood->evaluate(wanted, terms, isa); };
}

Sites Response::sites(const Predictors& at, double alpha, const Take& take,
                      const Runtime& runtime) const {
  Sites out{Buffer<double>(at.mean.size()), Buffer<double>(at.mean.size())};
  const Vector zeros = Vector::Zero(3);
  Vector sums = runtime.sum(at.runs(), zeros, [&](Range rows) {
    const Take latent = take.within(kLatentBlock, rows.begin);
    Evaluate evaluate = form(take, runtime.isa());
    if (take.is_draw()) {
      evaluate = [&](Terms& terms) { likelihood->augment(terms, alpha, latent.stream()); };
    }
    Terms terms = at.terms(rows, nuisance);
    thresholds ? thresholds->evaluate(at, rows, evaluate, terms, runtime.isa()) : evaluate(terms);
    const bool logs = likelihood->has_log_link();
    for (Index k = 0; logs && k < terms.count(); ++k) {
      terms.curvature()[k] = log_link_curvature(terms.slope()[k], terms.curvature()[k]);
    }
    const double least = take.is_draw() || logs ? 0 : kLeastCurvature;
    return write_sites(terms, least, at.entries(rows).begin, out);
  });
  merge(sums, runtime);
  out.remainder = sums[0];
  out.precision = sums[1] / sums[2];
  Eigen::Map<Vector>(out.weights.data(), at.cells.entries()) *= 1 / out.precision;
  return out;
}

void Response::learn(const Predictors& at, const Learning& how, const Runtime& runtime) {
  const Evaluate logit = form(how.take, runtime.isa());
  if (thresholds && how.take.is_draw()) {
    thresholds->draw(at, logit, how.alpha, how.shared, how.take, runtime);
  } else if (thresholds) {
    thresholds->learn(at, logit, how.alpha, how.shared, runtime);
  } else if (how.shared && nuisance.size() > 0) {
    how.take.is_draw() ? draw_nuisance(at, how, runtime) : step_nuisance(at, how.alpha, runtime);
  }
}

double Response::loss(const Predictors& at, const Vector& values, const Take& take,
                      const Runtime& runtime) const {
  const Evaluate evaluate = form(take, runtime.isa());
  return runtime.merged(runtime.sum(at.runs(), 0.0, [&](Range rows) {
    Terms terms = at.terms(rows, values);
    evaluate(terms);
    return total_value(terms);
  }));
}

// It never makes the tempered loss and the prior worse.
void Response::step_nuisance(const Predictors& at, double alpha, const Runtime& runtime) {
  const Index m = nuisance.size();
  const Vector zeros = Vector::Zero(1 + m + m * m);
  Vector sums = alpha * runtime.sum(at.runs(), zeros, [&](Range rows) {
    Terms terms = at.terms(rows, nuisance);
    likelihood->evaluate(Likelihood::Form::site, terms, runtime.isa());
    Table crossed;
    const Matrix hessian =
        likelihood->differentiate(Likelihood::Form::site, terms, crossed, runtime.isa());
    Vector part(zeros.size());
    part << total_value(terms), terms.nuisance_slope(),
        Eigen::Map<const Vector>(hessian.data(), m * m);
    return part;
  });
  merge(sums, runtime);
  Matrix hessian = Eigen::Map<const Matrix>(sums.data() + 1 + m, m, m);
  hessian.diagonal() += prior.precision;
  Vector step = nuisance_step(mended_inverse_root(hessian, prior.precision.minCoeff()),
                              sums.segment(1, m) + prior.gradient(nuisance));
  for (int tries = 0; tries < 4; ++tries, step /= 4) {
    const Vector next = nuisance + step;
    const double cost = alpha * loss(at, next, Take::moments(), runtime) + prior.penalty(next);
    if (cost > sums[0] + prior.penalty(nuisance)) continue;
    nuisance = next;
    return;
  }
}

// With the latent variables integrated out.
void Response::draw_nuisance(const Predictors& at, const Learning& how, const Runtime& runtime) {
  const double width = 8 / std::sqrt(how.alpha * static_cast<double>(at.cells.entries()) + 16);
  for (Index k = 0; k < nuisance.size(); ++k) {
    Vector moved = nuisance;
    const auto log_density = [&](double value) {
      moved[k] = value;
      return -how.alpha * loss(at, moved, how.take, runtime) - prior.penalty(moved);
    };
    nuisance[k] = slice_sample(log_density, nuisance[k], width, how.take.stream());
  }
}

Vector Response::parameters() const {
  if (!thresholds) return nuisance;
  const Deviations& gaps = thresholds->lines(1);
  Vector all(gaps.mean().size() + 2);
  all << gaps.mean(), thresholds->lines(0).variance(), gaps.variance();
  return all;
}

void Response::archive(Archive& archive) {
  archive("own", nuisance);
  if (thresholds) archive("thresholds", *thresholds);
}

}  // namespace qb::completion
