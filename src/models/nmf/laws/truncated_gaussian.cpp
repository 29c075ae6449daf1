// Entries with f(x) = exp(2 location x - x^2).
#include "math/normal_tail.h"
#include "models/nmf/prior.h"

namespace qb::nmf {
namespace {

class TruncatedGaussianEntries : public EntryLaw {
 public:
  explicit TruncatedGaussianEntries(const Parameters& given)
      : location_(given.number("location")) {}
  Penalty penalty() const override { return {-2 * location_, 1}; }
  double log_mass() const override {
    return location_ * location_ + std::log(kRootTwoPi / std::sqrt(8.0) * std::erfc(-location_));
  }

 private:
  double location_;
};

const bool kTruncatedGaussianEntries =
    Registry<EntryLaw>::add<TruncatedGaussianEntries>("truncated_gaussian");

}  // namespace
}  // namespace qb::nmf
