// The CP model: a cell is the sum, over the columns, of the product of its slices' entries.
//
// With offsets the first columns are one for each mode, and are pinned to 1 in the other modes. The
// rest are the components. A column's free entries are normal, with a variance of its own.
#pragma once

#include "models/completion/lag.h"
#include "models/completion/noise.h"
#include "models/tensor/contract.h"
#include "models/tensor/working.h"

namespace qb::tensor {

struct Settings {
  double alpha;
  Variance noise;
  std::vector<bool> uneven;  // for each mode: has each slice its own noise level?
  completion::LineNoise::Kind unevenness;
  bool offsets;
  InverseGamma offset_prior;
  double offset_level;  // the prior mean of every offset
  InverseGamma component_prior;
  std::optional<completion::Response> response;  // none for Gaussian noise
};

// Rough sums are in floats for some large tensors whose exact ones need doubles.
enum class Sums { exact, rough };

class Model {
 public:
  // It starts with no components, and borrows the cells and the runtime.
  Model(const Tensor& cells, const Settings& settings, const Runtime& runtime);

  // Each unknown in turn takes its moments, or a draw, from its conditional.
  void sweep(const Take& take, Sums sums = Sums::exact);

  bool allows_floats(Sums sums) const;

  // Minus the evidence lower bound, up to a constant. It holds after a sweep that took moments.
  double objective() const;

  // The cells as the next sweep would see them, with nothing learnt.
  Working working() const;

  void set_alpha(double alpha) { noise_.set_alpha(alpha); }

  // Lets the slices' noise levels differ from now on. Returns false if that is no change.
  bool release_noise() { return std::exchange(noise_held_, false); }

  // `columns` has a table for each mode.
  void add_components(const std::vector<Table>& columns);
  void keep_components(const std::vector<Index>& kept);

  // Those whose squared means hold more than this share of their second moments, in the geometric
  // mean over the modes. `moments` are the model's own, or an average of them.
  std::vector<Index> components_above(double share, const std::vector<Table>& moments) const;

  const Tensor& cells() const { return *cells_; }
  const Runtime& runtime() const { return *runtime_; }
  const completion::Noise& noise() const { return noise_; }
  const std::optional<completion::Response>& response() const { return response_; }
  Entries entries() const { return {moments_, columns()}; }
  int modes() const { return static_cast<int>(moments_.size()); }
  Index offsets() const { return offsets_; }
  Index columns() const { return static_cast<Index>(variances_.size()); }
  Index rank() const { return columns() - offsets_; }

  // For each slice, the packed second moments of its entries and 1.
  const std::vector<Table>& moments() const { return moments_; }
  const Table& moments(int mode) const { return moments_[mode]; }
  const double* mean(int mode, Index slice) const {
    return moments_[mode].row(slice) + packed_size(columns());
  }

  // The typical variance of the noise, and the logarithm of each slice's multiple of it.
  double typical_noise() const;
  Vector log_noise(int mode) const;

  void archive(Archive& archive);

 private:
  bool is_pinned(int mode, Index column) const { return column < offsets_ && column != mode; }
  double mean_log_weight(int mode) const;
  double prior_mean(Index column) const { return column < offsets_ ? offset_level_ : 0; }

  // About the prior mean.
  double squares(int mode, Index column) const;

  void rebalance();
  Working settle(const Take& take);
  Vector update_mode(int mode, const Working& working, const Take& take, bool floats);
  void update_variances(const Take& take);

  const Tensor* cells_;
  const Runtime* runtime_;
  InverseGamma component_prior_;
  Index offsets_;
  double offset_level_;
  std::vector<Table> moments_;
  std::vector<Variance> variances_;
  completion::Noise noise_;
  bool noise_held_;
  std::optional<completion::Response> response_;
  completion::VarianceLag lag_{true};
  double site_loss_ = 0;  // the tempered loss that the sites stand for
  double entropy_ = 0;    // of the free entries, less their log(2 pi) / 2
};

}  // namespace qb::tensor
