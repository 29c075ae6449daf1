// Hamiltonian Monte Carlo, in coordinates that a Gaussian approximation makes round.
#pragma once

#include "inference/sample.h"
#include "inference/target.h"

namespace qb {

class Hamiltonian : public Chain {
 public:
  // The target and the approximation must outlive it. The step size adapts during the warm-up.
  Hamiltonian(const Target& target, const Gaussian& approximation, Index warmup)
      : target_(target), approximation_(approximation), warmup_(warmup) {}

  void sweep(const SweepKey& key) override;

  // Whether the last trajectory diverged, the tempered loss, then the parameters.
  Monitored monitored() const override;

  // The trace holds every draw already.
  void keep(Index /*slot*/) override {}

 private:
  struct Point {
    Vector position;
    double energy;
    Vector force;  // the energy's gradient in the round coordinates
  };

  Point point_at(Vector position) const;
  void start(Stream& stream);
  void adapt(double acceptance, Index sweep);

  const Target& target_;
  const Gaussian& approximation_;
  Index warmup_;
  Point now_{};
  double log_step_ = 0;
  double mean_log_step_ = 0;
  bool diverged_ = false;
};

}  // namespace qb
