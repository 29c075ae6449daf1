// A tempered regression: exp(-temperature * loss / noise variance) times a normal prior. Only the
// squared loss has a noise; the others take it as known to be 1.
#pragma once

#include "inference/target.h"
#include "models/regression/design.h"
#include "models/variance.h"

namespace qb::regression {

struct Model {
  Design design;
  NormalPrior prior;
  NormalPrior nuisance_prior;  // of the parameters that the likelihood learns
  double temperature;
  Variance noise;
  double observations;  // that inform the noise

  double weight() const { return temperature * noise.precision(); }
};

// The posterior of the coefficients, then the likelihood's own parameters. An unknown noise is
// integrated out.
class Posterior : public Target {
 public:
  Posterior(const Model& model, const Runtime& runtime)
      : Target(model.prior.joined(model.nuisance_prior)), model_(model), runtime_(runtime) {}

  // With the noise integrated out the loss is not a sum, and has no minibatches.
  Index terms() const override { return model_.noise.is_known() ? model_.design.terms : 1; }

  Evaluation loss(const Vector& x, const std::vector<Index>* batch) const override {
    const Vector sums = loss_gradient(model_.design, x, batch, runtime_);
    const Tempered total = tempered(sums[x.size()]);
    return {total.value, total.slope * sums.head(x.size())};
  }

  Vector losses(const Matrix& points) const override {
    return totals(points).unaryExpr([&](double total) { return tempered(total).value; });
  }

  Vector totals(const Matrix& points) const override {
    return losses_at(model_.design, points, runtime_);
  }

  double cooled(double total, double share) const override { return tempered(total, share).value; }

 private:
  struct Tempered {
    double value;
    double slope;
  };

  // As a function of the summed loss.
  Tempered tempered(double total, double share = 1) const {
    const double weight = share * model_.weight();
    if (model_.noise.is_known()) return {weight * total, weight};
    const double temperature = share * model_.temperature;
    const double shape = model_.noise.prior().shape + temperature * model_.observations / 2;
    const double rate = model_.noise.prior().rate + temperature * total;
    return {shape * std::log(rate), shape / rate * temperature};
  }

  const Model& model_;
  const Runtime& runtime_;
};

}  // namespace qb::regression
