// Entries with f(x) = (1 + x)^-tail: exponentials, each with a gamma rate of its own.
#include "math/elementary.h"
#include "models/nmf/prior.h"

namespace qb::nmf {
namespace {

class HeavyTailEntries : public EntryLaw {
 public:
  explicit HeavyTailEntries(const Parameters& given) : tail_(given.number("tail")) {}
  Penalty penalty() const override { return {1, 0}; }
  double log_mass() const override { return -std::log(tail_ - 1); }
  bool has_rates() const override { return true; }

  // A rate's mean serves MAP too, where it gives a majoriser.
  void update_rates(const EntryBatch& entries, const Take& take, Isa isa) const override {
    dispatch<HeavyTailEntries>(isa, entries, tail_);
    for (Index r = 0; r < entries.count && take.is_draw(); ++r)
      entries.rates[r] *= take.gamma(tail_) / tail_;
  }

  template <Index W>
  QB_INLINE static void run(const EntryBatch& entries, double tail) {
    for (Index r = 0; r < entries.count; r += W) {
      typename Simd<W>::Vec size = 1.0 + *Simd<W>::at(entries.means + r) * entries.linear;
      *Simd<W>::at(entries.rates + r) = tail / size;
      Elementary<W>::log(&size);
      *Simd<W>::at(entries.costs + r) = *Simd<W>::at(entries.rates + r) + tail * (size - 1.0);
    }
  }

 private:
  double tail_;
};

const bool kHeavyTailEntries = Registry<EntryLaw>::add<HeavyTailEntries>("heavy_tail");

}  // namespace
}  // namespace qb::nmf
