// Entries with f(x) = exp(-x).
#include "models/nmf/prior.h"

namespace qb::nmf {
namespace {

class ExponentialEntries : public EntryLaw {
 public:
  explicit ExponentialEntries(const Parameters& /*given*/) {}
  Penalty penalty() const override { return {1, 0}; }
  double log_mass() const override { return 0; }
};

const bool kExponentialEntries = Registry<EntryLaw>::add<ExponentialEntries>("exponential");

}  // namespace
}  // namespace qb::nmf
