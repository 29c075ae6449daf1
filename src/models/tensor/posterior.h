// A tensor's posterior as R holds it: the sampler that fills it, and the cells that it predicts.
//
// A mode has a slot for each slice, and a last one for any slice that was never observed. That one
// is like the others taken together, since a prior of mean 0 would predict no component at all.
#pragma once

#include "inference/sample.h"
#include "models/completion/output.h"
#include "models/tensor/model.h"

namespace qb::tensor {

// Writes each slot's packed second moments of (entries, 1).
void write_moments(const Model& model, int mode, double* out);

// For each mode, `entries` has each slot's draws in turn.
struct Draws {
  Index count;
  std::vector<double*> entries;
  std::vector<double*> log_noise;  // its mean over the draws, which starts at 0
  double* sigma;
  completion::ObservationOutput observations;
};

// Indices from 1, for each mode.
struct Places {
  Index count;
  std::vector<const std::int32_t*> indices;
};

// A sampler keeps weaker components than VB does. So a pilot chain is offered spare ones, and those
// that it does not use are dropped. The chains then start with the same components, in the same
// order.
void try_spares(Model& model, Index ceiling, std::uint64_t seed);

class Gibbs : public Chain, public Archivable {
 public:
  Gibbs(Model start, Places watched, Draws out)
      : model_(std::move(start)), watched_(std::move(watched)), out_(std::move(out)) {}

  void sweep(const SweepKey& key) override;
  Monitored monitored() const override;
  void keep(Index slot) override;
  void archive(Archive& archive) override { archive("model", model_); }

 private:
  Model model_;
  Places watched_;
  Draws out_;
  SweepKey key_;
};

// Each slot of each mode has `width` numbers.
struct Slots {
  std::vector<const double*> modes;
  Index width;
};

// Multiplies each cell's slots entry by entry. Each run of as many numbers as there are
// `coefficients` gives one result, its dot product with them. Results go run after run.
void combine_slots(const Slots& slots, const Places& cells, Range numbers,
                   const Vector& coefficients, double* out, const Runtime& runtime);

}  // namespace qb::tensor
