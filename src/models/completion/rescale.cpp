#include "models/completion/rescale.h"

#include "math/scale_density.h"
#include "math/slice.h"

namespace qb::completion {
namespace {

// What each component's term u v, and its variance, are multiplied by.
Vector draw_sizes(const Factorisation& factors, const Matrix& terms, double weight,
                  Stream& stream) {
  const Index target = factors.dimension();
  const InverseGamma& prior = factors.prior().components;
  Vector sizes = Vector::Ones(target);
  for (Index l = 0; l < factors.rank(); ++l) {
    const double curvature = weight * terms(l, l);
    const double slope = weight * (terms(target, l) - terms.col(l).head(target).dot(sizes));
    const double rate = prior.rate * factors.component(l).precision();
    const auto log_density = [&](double log_size) {
      const double step = std::expm1(log_size);
      return (slope - curvature * step / 2) * step - prior.shape * log_size -
             rate * std::exp(-log_size);
    };
    sizes[l] = std::exp(slice_sample(log_density, 0, 1, stream));
  }
  return sizes.head(factors.rank());
}

// What a component's row side is multiplied by, and its column side divided by.
double draw_balance(const Factorisation& factors, Index l, double row_squares, double col_squares,
                    Stream& stream) {
  const double half = factors.component(l).precision() / 2;
  const ScaleDensity density{factors.mode(0).lines - factors.mode(1).lines, 0, half * row_squares,
                             0, half * col_squares};
  return std::exp(density.move(0, stream));
}

}  // namespace

void rescale(Factorisation& factors, const Matrix& terms, double weight, Stream& stream) {
  const Vector sizes = draw_sizes(factors, terms, weight, stream);
  Vector balances(factors.rank());
  const Matrix rows = factors.mode(0).deviations();
  const Matrix cols = factors.mode(1).deviations();
  for (Index l = 0; l < factors.rank(); ++l)
    balances[l] = draw_balance(factors, l, rows(l, l), cols(l, l), stream);
  factors.scale_components(sizes, balances);
}

}  // namespace qb::completion
