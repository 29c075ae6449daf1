#include "models/completion/rescale.h"

#include "math/scale_density.h"
#include "math/slice.h"

namespace qb::completion {
namespace {

// What each component's term u v, and its variance, are multiplied by.
Vector draw_sizes(const Model& model, Stream& stream) {
  const Matrix& terms = model.term_products();
  const Index target = model.dimension();
  const InverseGamma& prior = model.settings().component_prior;
  Vector sizes = Vector::Ones(target);
  for (Index l = 0; l < model.rank(); ++l) {
    const double curvature = model.weight() * terms(l, l);
    const double slope = model.weight() * (terms(target, l) - terms.col(l).head(target).dot(sizes));
    const double rate = prior.rate * model.component(l).precision();
    const auto log_density = [&](double log_size) {
      const double step = std::expm1(log_size);
      return (slope - curvature * step / 2) * step - prior.shape * log_size -
             rate * std::exp(-log_size);
    };
    sizes[l] = std::exp(slice_sample(log_density, 0, 1, stream));
  }
  return sizes.head(model.rank());
}

// What a component's row side is multiplied by, and its column side divided by.
double draw_balance(const Model& model, Index l, double row_squares, double col_squares,
                    Stream& stream) {
  const double half = model.component(l).precision() / 2;
  const ScaleDensity density{model.cells().lines(0) - model.cells().lines(1), 0, half * row_squares,
                             0, half * col_squares};
  return std::exp(density.move(0, stream));
}

}  // namespace

void rescale(Model& model, const SweepKey& key) {
  Stream stream(key, kRescaleBlock);
  const Vector sizes = draw_sizes(model, stream);
  Vector balances(model.rank());
  const Matrix rows = model.deviations(0);
  const Matrix cols = model.deviations(1);
  for (Index l = 0; l < model.rank(); ++l)
    balances[l] = draw_balance(model, l, rows(l, l), cols(l, l), stream);
  model.scale_components(sizes, balances);
}

}  // namespace qb::completion
