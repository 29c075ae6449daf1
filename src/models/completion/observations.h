// What stands between the cells and a sweep of Gaussian updates: a likelihood's sites, and the
// offsets of sittings. Both are settled once, before the sweep.
#pragma once

#include "models/completion/lag.h"
#include "models/completion/sites.h"
#include "models/completion/sittings.h"

namespace qb::completion {

// The cells as a sweep sees them. Each array is in the order of an axis, and may be empty.
struct Working {
  std::array<Buffer<double>, 2> values;
  std::array<Buffer<double>, 2> weights;
  std::array<Buffer<double>, 2>
      sitting_variances;  // the weight times the variance of the cell's sitting
  double precision = 1;   // as in Sites
  double remainder = 0;

  SparseView along(const Cells& cells, int axis) const {
    return values[axis].empty() ? cells.along(axis)
                                : cells.along(axis).with_values(values[axis].data());
  }

  const double* weights_along(const Cells& cells, int axis) const {
    return weights[axis].empty() ? cells.weights(axis) : weights[axis].data();
  }

  // What the sittings' uncertainty adds to some lines' squared errors.
  Vector sitting_errors(const Cells& cells, int axis, Range lines,
                        const Vector& other_weights) const;
};

// Of Gaussian noise. Empty weights stand for ones.
struct NoiseLevels {
  double precision;
  const Vector& row_weights;
  const Vector& column_weights;
};

class Observations {
 public:
  Observations(const Cells& cells, const CellSource& source, std::optional<Response> response,
               const std::optional<SittingTree>& tree, const Runtime& runtime);

  const std::optional<Response>& response() const { return response_; }
  const std::optional<Sittings>& sittings() const { return sittings_; }

  bool overshoots() const { return response_ && response_->overshoots(); }

  // If so, a sweep takes the cells as they are.
  bool are_plain() const { return !response_ && !sittings_; }

  // Learns the parameters and the sittings, given the factors' predictors. The runtime merges sums
  // over the rows.
  Working settle(Predictors at, const NoiseLevels& noise, const Learning& how,
                 const Runtime& runtime);

  // The same with nothing learnt.
  Working present(Predictors at, const Runtime& runtime) const;

  double objective() const {
    return (response_ ? response_->objective() : 0) + (sittings_ ? sittings_->objective() : 0);
  }

  void archive(Archive& archive);

 private:
  void add_sittings(Predictors& at) const;
  Sites sites(const Predictors& at, double alpha, const Take& take, const Runtime& runtime) const;
  Matrix window_sums(const Predictors& at, const Sites& sites, const NoiseLevels& noise) const;
  Working working(Sites sites, const Runtime& runtime) const;

  std::optional<Response> response_;
  std::optional<Sittings> sittings_;
  VarianceLag lag_;
  std::shared_ptr<const Buffer<std::int32_t>> crossing_;
};

}  // namespace qb::completion
