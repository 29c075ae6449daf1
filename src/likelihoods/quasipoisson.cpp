// Counts with a log link, whose variance is a dispersion of at least 1 times their mean. The loss
// is the extended quasi-likelihood of Nelder and Pregibon (1987), less what depends on the count
// alone. It learns log(dispersion - 1).
#include "likelihoods/formula.h"

namespace qb {
namespace {

struct QuasiPoissonFormula {
  explicit QuasiPoissonFormula(const Vector& nuisance)
      : dispersion(1 + std::exp(nuisance[0])), constant(std::log(dispersion) / 2) {}

  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    using Vec = typename Simd<W>::Vec;
    Vec mean = x.mean + 0.5 * x.variance;
    Elementary<W>::exp(&mean);
    Vec log_count = x.y + 1e-300;
    Elementary<W>::log(&log_count);
    const Vec half_deviance = (mean - x.y + x.y * (log_count - x.mean)) / dispersion;
    x.value = half_deviance + constant;
    x.slope = (mean - x.y) / dispersion;
    x.curvature = mean / dispersion;
    x.nuisance_slope[0] = (1 - 1 / dispersion) * (0.5 - half_deviance);
  }

  double dispersion, constant;
};

class QuasiPoisson : public Likelihood {
 public:
  explicit QuasiPoisson(const Parameters& /*given*/) {}

  Index unknowns() const override { return 1; }
  bool has_log_link() const override { return true; }

 private:
  void expect(Terms& terms, Isa isa) const override {
    apply_formula(QuasiPoissonFormula(terms.nuisance()), terms, isa);
  }
};

[[maybe_unused]] const bool kQuasiPoisson = Registry<Likelihood>::add<QuasiPoisson>("quasipoisson");

}  // namespace
}  // namespace qb
