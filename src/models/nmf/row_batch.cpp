#include "models/nmf/row_batch.h"

#include <algorithm>

#include "math/elementary.h"
#include "math/transpose.h"
#include "math/truncated_normal.h"

namespace qb::nmf {
namespace {

// A mode is overshot by this factor, which saves sweeps. Below 2 it still lowers the objective.
constexpr double kOvershoot = 1.4;

// Log odds past which the lesser chance is too small to matter.
constexpr double kSureOdds = 60;

// Its tables are transposed: a row for each component, and a column for each row of the batch.
template <Index W>
class RowBatch {
 public:
  using Vec = typename Simd<W>::Vec;
  static constexpr Index kVectors = kBatchRows / W;

  RowBatch(const Statistics& statistics, const Update& how, Isa isa, Index first_row)
      : statistics_(statistics),
        how_(how),
        isa_(isa),
        rank_(statistics.gram.rows()),
        means_(rank_, kBatchRows),
        variances_(rank_, kBatchRows),
        linear_(rank_, kBatchRows),
        lost_(statistics.lost.cols(), kBatchRows),
        has_rates_(how.law->has_rates()),
        take_(how.take.within(how.block, first_row)) {
    std::fill_n(nonzero_, kBatchRows, 1.0);
    for (Index l = 0; l < std::max(rank_, lost_.rows()); ++l) places_.push_back(l * kBatchRows);
  }

  QB_INLINE void update(Side& side, Range rows, BatchTotals& totals) {
    load(side.means, rows, means_);
    load(statistics_.linear, rows, linear_);
    load(statistics_.lost, rows, lost_);
    for (Index r = 0; r < kBatchRows; ++r) used_[r] = r < rows.size() ? 1 : 0;
    // A second pass is cheap beside the products that went into the statistics.
    for (Index l = how_.first; l < rank_ && how_.take.is_mode(); ++l) update_component(l);
    for (Index l = how_.first; l < rank_; ++l) {
      update_component(l);
      add_totals(l, totals);
    }
    store(means_, rows, side.means);
    if (side.uncertain || how_.take.is_moments()) store(variances_, rows, side.variances);
  }

 private:
  // Spare lanes repeat the last row.
  QB_INLINE void load(const Table& from, Range rows, Table& to) const {
    for (Index r = 0; r < kBatchRows && to.rows() > 0; r += W) {
      const double* source[W];
      QB_UNROLL for (Index w = 0; w < W; ++w) {
        source[w] = from.row(std::min(rows.begin + r + w, rows.end - 1));
      }
      RowLanes<W>::load(source, places_.data(), to.rows(), to.row(0) + r);
    }
  }

  QB_INLINE void store(const Table& from, Range rows, Table& to) const {
    // Spare lanes may hold other draws than the last row's, so they go nowhere.
    std::vector<double> spare(rows.size() % W > 0 ? rank_ : 0);
    for (Index r = 0; r < rows.size(); r += W) {
      double* target[W];
      QB_UNROLL for (Index w = 0; w < W; ++w) {
        target[w] = r + w < rows.size() ? to.row(rows.begin + r + w) + how_.first : spare.data();
      }
      RowLanes<W>::store(from.row(how_.first) + r, places_.data(), rank_ - how_.first, target);
    }
  }

  QB_INLINE void update_component(Index l) {
    condition_on_data(l);
    condition_on_prior(l);
    take(l);
  }

  QB_INLINE void condition_on_data(Index l) {
    Vec slope[kVectors];
    QB_UNROLL for (Index v = 0; v < kVectors; ++v) slope[v] = Simd<W>::at(linear_.row(l))[v];
    for (Index k = 0; k < rank_; ++k) {
      const double shared = k == l ? 0 : statistics_.gram(k, l);
      const Vec* mean = Simd<W>::at(means_.row(k));
      QB_UNROLL for (Index v = 0; v < kVectors; ++v) slope[v] -= mean[v] * shared;
    }
    for (Index k = 0; k < rank_ && lost_.rows() > 0; ++k) {
      if (k == l) continue;
      const Vec* mean = Simd<W>::at(means_.row(k));
      const Vec* lost = Simd<W>::at(lost_.row(packed_at(k, l)));
      QB_UNROLL for (Index v = 0; v < kVectors; ++v) slope[v] += mean[v] * lost[v];
    }
    QB_UNROLL for (Index v = 0; v < kVectors; ++v) {
      const Vec lost = lost_.rows() > 0 ? Simd<W>::at(lost_.row(packed_at(l, l)))[v] : Vec{};
      Simd<W>::at(centre_)[v] = slope[v] * how_.weight;
      Simd<W>::at(spread_)[v] = (statistics_.gram(l, l) - lost) * how_.weight;
    }
  }

  // Turns the slope and the precision into the normal's centre and variance.
  QB_INLINE void condition_on_prior(Index l) {
    const Penalty penalty = how_.penalties[l];
    std::fill_n(rates_, kBatchRows, 1.0);
    std::fill_n(costs_, kBatchRows, 0.0);
    if (has_rates_) {
      how_.law->update_rates({kBatchRows, means_.row(l), penalty.linear, rates_, costs_}, take_,
                             isa_);
    }
    for (Index v = 0; v < kVectors; ++v) {
      const Vec pull = Simd<W>::at(rates_)[v] * penalty.linear;
      // With no data the normal is so wide that its tail is the exponential prior.
      const Vec least = pull * pull * 1e-24;
      const Vec data = Simd<W>::at(spread_)[v];
      const Vec variance = 1.0 / ((data > least ? data : least) + 2 * penalty.square);
      Simd<W>::at(centre_)[v] = (Simd<W>::at(centre_)[v] - pull) * variance;
      Simd<W>::at(spread_)[v] = variance;
    }
  }

  QB_INLINE void take(Index l) {
    Vec* mean = Simd<W>::at(means_.row(l));
    if (how_.take.is_mode()) {
      for (Index v = 0; v < kVectors; ++v) {
        const Vec moved = mean[v] + (Simd<W>::at(centre_)[v] - mean[v]) * kOvershoot;
        mean[v] = moved > Vec{} ? moved : Vec{};
      }
      return;
    }
    for (Index v = 0; v < kVectors; ++v) Elementary<W>::sqrt(Simd<W>::at(spread_) + v);
    const Normals normals{kBatchRows, centre_, spread_};
    const bool sparse = !how_.log_odds.empty();
    if (sparse || how_.take.is_moments()) {
      truncated_moments(normals, {means_.row(l), variances_.row(l), entropy_}, isa_);
    }
    if (sparse) weigh_against_zero(l);
    if (how_.take.is_draw()) {
      draw(l, normals, sparse);
      return;
    }
    for (Index v = 0; v < kVectors; ++v) {
      const Vec chance = Simd<W>::at(nonzero_)[v];
      Vec& variance = Simd<W>::at(variances_.row(l))[v];
      variance = chance * (variance + (1.0 - chance) * mean[v] * mean[v]);
      mean[v] *= chance;
      Simd<W>::at(costs_)[v] -= chance * Simd<W>::at(entropy_)[v];
    }
  }

  // The chance that each entry is not 0, from the mass of its truncated normal.
  QB_INLINE void weigh_against_zero(Index l) {
    for (Index v = 0; v < kVectors; ++v) {
      const Vec mean = Simd<W>::at(means_.row(l))[v];
      const Vec square = mean * mean + Simd<W>::at(variances_.row(l))[v];
      const Vec sd = Simd<W>::at(spread_)[v];
      const Vec odds = how_.log_odds[l] + Simd<W>::at(entropy_)[v] +
                       (Simd<W>::at(centre_)[v] * mean - 0.5 * square) / (sd * sd);
      Vec size = odds > 0 ? odds : -odds;
      size = size < kSureOdds ? size : Vec{} + kSureOdds;
      Vec lesser = -size;
      Elementary<W>::exp(&lesser);
      Vec total = 1.0 + lesser;
      lesser /= total;
      Elementary<W>::log(&total);
      Simd<W>::at(nonzero_)[v] = odds > 0 ? 1.0 - lesser : lesser;
      Simd<W>::at(costs_)[v] -= total + size * lesser;
    }
  }

  QB_INLINE void draw(Index l, const Normals& normals, bool sparse) {
    std::generate_n(means_.row(l), kBatchRows, [&] { return take_.stream().uniform(); });
    truncated_quantiles(normals, means_.row(l), isa_);
    for (Index r = 0; r < kBatchRows && sparse; ++r) {
      nonzero_[r] = take_.stream().uniform() < nonzero_[r] ? 1 : 0;
      means_(l, r) *= nonzero_[r];
      variances_(l, r) = 0;
    }
  }

  QB_INLINE void add_totals(Index l, BatchTotals& totals) const {
    Vec count = {};
    Vec sum = {};
    Vec squares = {};
    Vec cost = {};
    for (Index v = 0; v < kVectors; ++v) {
      const Vec used = Simd<W>::at(used_)[v];
      const Vec mean = Simd<W>::at(means_.row(l))[v];
      count += used * Simd<W>::at(nonzero_)[v];
      sum += used * mean * Simd<W>::at(rates_)[v];
      squares += used * (mean * mean + Simd<W>::at(variances_.row(l))[v]);
      cost += used * Simd<W>::at(costs_)[v];
    }
    totals.sums[l] += {Simd<W>::sum(&count), Simd<W>::sum(&sum), Simd<W>::sum(&squares)};
    totals.cost += Simd<W>::sum(&cost);
  }

  const Statistics& statistics_;
  const Update& how_;
  Isa isa_;
  Index rank_;
  Table means_;
  Table variances_;
  Table linear_;
  Table lost_;
  std::vector<Index> places_;  // of those tables' rows
  bool has_rates_;
  Take take_;
  double used_[kBatchRows] = {};
  double centre_[kBatchRows] = {};
  double spread_[kBatchRows] = {};
  double rates_[kBatchRows] = {};
  double costs_[kBatchRows] = {};
  double entropy_[kBatchRows] = {};
  double nonzero_[kBatchRows] = {};
};

struct UpdateRows {
  template <Index W>
  QB_INLINE static BatchTotals run(Side* side, Range rows, const Statistics& statistics,
                                   const Update& how, Isa isa) {
    BatchTotals totals{std::vector<EntrySums>(side->rank()), 0};
    RowBatch<W> batch(statistics, how, isa, rows.begin);
    for (Index i = rows.begin; i < rows.end; i += kBatchRows) {
      batch.update(*side, {i, std::min(i + kBatchRows, rows.end)}, totals);
    }
    return totals;
  }
};

}  // namespace

BatchTotals update_rows(Side& side, Range rows, const Statistics& statistics, const Update& how,
                        Isa isa) {
  return dispatch_widest<UpdateRows>(isa, &side, rows, statistics, how, isa);
}

}  // namespace qb::nmf
