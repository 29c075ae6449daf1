// Ordered levels 1, 2, ..., with P(y <= c) = logistic(threshold c - eta). The first threshold is 0,
// since the intercept stands for it, and it learns the logarithms of the gaps between the rest.
#include "likelihoods/logistic.h"

namespace qb {
namespace {

class Ordinal : public Likelihood {
 public:
  explicit Ordinal(const Parameters& given)
      : levels_(static_cast<Index>(std::fmin(std::fmax(given.number("levels"), 2), 1e6))) {}

  Index unknowns() const override { return levels_ - 2; }

 private:
  // A level's chance is that of lying above the threshold below it, times that of lying below the
  // one above it, times 1 - exp(-gap).
  void expect(Terms& terms, Isa isa) const override {
    const Vector gaps = terms.nuisance().array().exp();
    Vector thresholds = Vector::Zero(levels_ - 1);
    for (Index c = 0; c < gaps.size(); ++c) thresholds[c + 1] = thresholds[c] + gaps[c];
    for (double* row : {terms.value(), terms.slope(), terms.curvature()})
      std::fill_n(row, terms.count(), 0.0);
    Vector threshold_slopes = Vector::Zero(levels_ - 1);
    for (const Index above : {0, 1}) add_side(terms, thresholds, above, threshold_slopes, isa);
    const Vector narrowness =
        gaps.unaryExpr([](double gap) { return -std::log(-std::expm1(-gap)); });
    Vector counts = Vector::Zero(gaps.size());
    for (Index i = 0; i < terms.count(); ++i) {
      const Index gap = level(terms, i) - 2;
      if (gap < 0 || gap >= gaps.size()) continue;
      terms.value()[i] += narrowness[gap];
      counts[gap] += terms.weight()[i];
    }
    // A wider gap lifts every threshold after it.
    double later = 0;
    for (Index c = gaps.size() - 1; c >= 0; --c) {
      later += threshold_slopes[c + 1];
      terms.nuisance_slope()[c] = gaps[c] * (later - counts[c] / std::expm1(gaps[c]));
    }
  }

  // Adds the loss at the threshold that each observation lies `above`, or else below.
  // `threshold_slopes` gains the slopes in the thresholds.
  void add_side(Terms& terms, const Vector& thresholds, Index above, Vector& threshold_slopes,
                Isa isa) const {
    const auto threshold = [&](Index i) { return level(terms, i) - 1 - above; };
    const auto exists = [&](Index i) { return threshold(i) >= 0 && threshold(i) < levels_ - 1; };
    Terms side(terms.count(), Vector());
    std::copy_n(terms.variance(), terms.count(), side.variance());
    std::fill_n(side.response(), terms.count(), static_cast<double>(above));
    for (Index i = 0; i < terms.count(); ++i) {
      if (exists(i)) side.mean()[i] = terms.mean()[i] - thresholds[threshold(i)];
    }
    expect_logistic(side, isa);
    for (Index i = 0; i < terms.count(); ++i) {
      if (!exists(i)) continue;
      terms.value()[i] += side.value()[i];
      terms.slope()[i] += side.slope()[i];
      terms.curvature()[i] += side.curvature()[i];
      threshold_slopes[threshold(i)] -= terms.weight()[i] * side.slope()[i];
    }
  }

  Index level(Terms& terms, Index i) const {
    const double y = terms.response()[i];
    return y >= 1 && y <= static_cast<double>(levels_) ? static_cast<Index>(y) : 1;
  }

  Index levels_;
};

[[maybe_unused]] const bool kOrdinal = Registry<Likelihood>::add<Ordinal>("ordinal");

}  // namespace
}  // namespace qb
