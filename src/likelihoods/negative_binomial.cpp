// Counts with a log link, whose variance is mean + mean^2 / size. It learns log(size).
#include "likelihoods/logistic.h"
#include "math/special.h"

namespace qb {
namespace {

// log(Gamma(y + size) / Gamma(size) / y!), and its derivative in the size.
class Ways {
 public:
  explicit Ways(double size) : size_(size) {}

  std::pair<double, double> at(double y) {
    if (y >= kTabled || y != std::floor(y)) {
      return {log_gamma(y + size_) - log_gamma(size_) - log_gamma(y + 1),
              digamma(y + size_) - digamma(size_)};
    }
    const auto count = static_cast<std::size_t>(y);
    while (table_.size() <= count) {
      const auto k = static_cast<double>(table_.size());
      const auto [value, slope] = table_.back();
      table_.emplace_back(value + std::log((size_ + k - 1) / k), slope + 1 / (size_ + k - 1));
    }
    return table_[count];
  }

 private:
  // Most counts are small and repeat.
  static constexpr double kTabled = 64;

  double size_;
  std::vector<std::pair<double, double>> table_{{0, 0}};
};

class NegativeBinomial : public Likelihood {
 public:
  explicit NegativeBinomial(const Parameters& /*given*/) {}

  Index unknowns() const override { return 1; }
  bool has_log_link() const override { return true; }

 private:
  // It is a logistic loss with y + size trials, at the predictor less log(size).
  void expect(Terms& terms, Isa isa) const override {
    const double log_size = terms.nuisance()[0];
    const double size = std::exp(log_size);
    Terms trial(terms.count(), Vector());
    std::copy_n(terms.variance(), terms.count(), trial.variance());
    for (Index i = 0; i < terms.count(); ++i) trial.mean()[i] = terms.mean()[i] - log_size;
    expect_logistic(trial, isa);
    Ways ways(size);
    for (Index i = 0; i < terms.count(); ++i) {
      const double y = terms.response()[i];
      const auto [log_ways, log_ways_slope] = ways.at(y);
      terms.value()[i] = (y + size) * trial.value()[i] - y * trial.mean()[i] - log_ways;
      terms.slope()[i] = (y + size) * trial.slope()[i] - y;
      terms.curvature()[i] = (y + size) * trial.curvature()[i];
      terms.nuisance_slope()[0] +=
          terms.weight()[i] * (size * (trial.value()[i] - log_ways_slope) - terms.slope()[i]);
    }
  }
};

[[maybe_unused]] const bool kNegativeBinomial =
    Registry<Likelihood>::add<NegativeBinomial>("negative_binomial");

}  // namespace
}  // namespace qb
