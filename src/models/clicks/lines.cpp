#include "models/clicks/lines.h"

#include <array>

#include "models/clicks/clicked.h"

namespace qb::clicks {
namespace {

// The first two each end on sums over the lines' clicks, which processes may have to add up.
enum class Stage { read, aim, move };

// What all the lines of a side share.
struct Common {
  Table gram;
  Vector diagonal;
  double precision;
  Isa isa;
};

// Updates a few lines, so that their products with the Gram matrix are one multiplication.
template <class Number>
class Block {
 public:
  Block(const SparseView& cells, Range lines, Lines& own, const Clicked<Number>& other)
      : cells_(cells),
        lines_(lines),
        own_(own),
        other_(other),
        rank_(own.means.cols()),
        stride_(other.means().stride),
        inverse_scales_(own.scales.cwiseInverse()),
        clicked_(lines.size(), 3 * stride_),
        directions_(lines.size(), rank_),
        losses_(lines.size(), 3),
        fits_(cells.start[lines.end] - cells.start[lines.begin] + kDotOverrun),
        vector_(stride_),
        run_(3 * stride_),
        sums_{0, 0, Vector::Zero(rank_)} {}

  template <Index W>
  QB_INLINE static void run(Block* block, Stage stage, const Common& common) {
    const Range lines = block->lines_;
    if (stage == Stage::read) {
      for (Index i = lines.begin; i < lines.end; ++i) block->read_clicks<W>(i);
      return;
    }
    Table products(lines.size(), common.gram.cols());
    multiply_add(
        stage == Stage::aim ? block->own_.means.view().row_range(lines) : block->directions_.view(),
        common.gram, products, common.isa);
    for (Index i = lines.begin; i < lines.end; ++i) {
      const double* product = products.row(i - lines.begin);
      if (stage == Stage::move) {
        block->sums_.clicked_loss += block->move<W>(i, product, common.precision);
        continue;
      }
      block->sums_.log_det += block->aim<W>(i, common.diagonal.data(), product, common.precision);
      std::copy_n(block->loss_along<W>(i).data(), 3, block->losses_.row(i - lines.begin));
    }
  }

  Table& click_sums(Stage after) { return after == Stage::read ? clicked_ : losses_; }
  const Sums& sums() const { return sums_; }

 private:
  static constexpr Index kTile = Clicked<Number>::kTile;

  double* fits(Index entry) { return fits_.data() + entry - cells_.start[lines_.begin]; }

  // Some clicks of line i. Their lines' dot products with `vector_` go to `out`.
  template <Index W>
  QB_INLINE Line next_tile(Index i, Index first, double* out) {
    const Line tile{cells_.index + first, std::min<Index>(kTile, cells_.start[i + 1] - first)};
    LineKernels<W, Number>::dots(tile, vector_.data(), other_.means(), out);
    return tile;
  }

  QB_INLINE void fetch_ahead(Index entry) const {
    if (entry + kTile < cells_.start[lines_.end]) other_.fetch(cells_.index[entry + kTile]);
  }

  // Sums the clicked lines' means, squares and variances, weighted as the gradient needs them.
  template <Index W>
  QB_INLINE void read_clicks(Index i) {
    std::copy_n(own_.means.row(i), rank_, vector_.begin());
    Number weights[kTile][3];
    for (Index first = cells_.start[i]; first < cells_.start[i + 1]; first += kTile) {
      const double* fit = fits(first);
      const Line tile = next_tile<W>(i, first, fits(first));
      for (Index e = 0; e < tile.count; ++e) {
        fetch_ahead(first + e);
        const auto [weight, unit] = other_.factors(tile.index[e]);
        const double confidence = cells_.value[first + e];
        weights[e][0] = weight * static_cast<Number>(1 + confidence * (1 - fit[e]));
        weights[e][1] = weight * static_cast<Number>(confidence);
        weights[e][2] = weights[e][1] * unit;
      }
      other_.template add<W>(tile, weights, run_.data());
      const Index next = first + kTile;
      if (next < cells_.start[i + 1] && (next - cells_.start[i]) % kFloatRun != 0) continue;
      add_to_doubles<W>(run_.data(), 3 * stride_, clicked_.row(i - lines_.begin));
      std::fill(run_.begin(), run_.end(), Number{0});
    }
  }

  // Sets the line's variances and its direction, and leaves its gradient in place of the clicked
  // means. Returns its share of Sums::log_det.
  template <Index W>
  QB_INLINE double aim(Index i, const double* diagonal, const double* product, double precision) {
    const double weight = precision * own_.weights[i];
    const double tightness = 1 / own_.widths[i];
    double* gradient = clicked_.row(i - lines_.begin);
    const double* squares = gradient + stride_;
    const double* other_variances = squares + stride_;
    const double* mean = own_.means.row(i);
    double* variance = own_.variances.row(i);
    double* direction = directions_.row(i - lines_.begin);
    const double* inverse_scales = inverse_scales_.data();
    for (Index l = 0; l < rank_; ++l) {
      const double prior = tightness * inverse_scales[l];
      variance[l] = 1 / (weight * (diagonal[l] + squares[l] + other_variances[l]) + prior);
      gradient[l] =
          weight * (gradient[l] - product[l] - other_variances[l] * mean[l]) - prior * mean[l];
      direction[l] = gradient[l] * variance[l];
    }
    // Each ratio is at most the component's scale and far from 0, so 16 cannot underflow.
    double log_det = 0;
    for (Index l = 0; l < rank_; l += 16) {
      const Eigen::Map<const Vector> part(variance + l, std::min<Index>(16, rank_ - l));
      log_det -= std::log((part * tightness).prod());
    }
    return log_det;
  }

  // The clicks' loss, as a quadratic in the step along the line's direction.
  template <Index W>
  QB_INLINE std::array<double, 3> loss_along(Index i) {
    std::copy_n(directions_.row(i - lines_.begin), rank_, vector_.begin());
    std::array<double, 3> loss{};
    double moves[kTile + kDotOverrun];
    for (Index first = cells_.start[i]; first < cells_.start[i + 1]; first += kTile) {
      const double* fit = fits(first);
      const Line tile = next_tile<W>(i, first, moves);
      for (Index e = 0; e < tile.count; ++e) {
        fetch_ahead(first + e);
        const double weight = other_.factors(tile.index[e]).weight;
        const double extra = weight * cells_.value[first + e];
        const double slope = extra * fit[e] - weight - extra;
        loss[0] += (weight + extra) * (1 - fit[e]) + slope * fit[e];
        loss[1] += 2 * moves[e] * slope;
        loss[2] += extra * moves[e] * moves[e];
      }
    }
    return loss;
  }

  // Returns the line's share of Sums::clicked_loss.
  template <Index W>
  QB_INLINE double move(Index i, const double* product, double precision) {
    using Entries = Eigen::Map<const Vector>;
    const double* loss = losses_.row(i - lines_.begin);
    const auto direction = row_of(directions_, i - lines_.begin);
    const double* clicked = clicked_.row(i - lines_.begin);
    const Entries squares(clicked + stride_, rank_);
    const Entries other_variances(clicked + 2 * stride_, rank_);
    const double curvature =
        precision * own_.weights[i] *
            (direction.dot(Entries(product, rank_) + direction.cwiseProduct(other_variances)) +
             loss[2]) +
        direction.cwiseAbs2().dot(inverse_scales_) / own_.widths[i];
    const double step = curvature > 0 ? direction.dot(Entries(clicked, rank_)) / curvature : 0;
    auto mean = row_of(own_.means, i);
    const auto variance = row_of(own_.variances, i);
    mean += step * direction;
    sums_.squares += (mean.cwiseAbs2() + variance) * (1 / own_.widths[i]);
    return own_.weights[i] *
           (loss[0] + step * (loss[1] + step * loss[2]) +
            (mean.cwiseAbs2() + variance).dot(other_variances) + variance.dot(squares));
  }

  const SparseView& cells_;
  Range lines_;
  Lines& own_;
  const Clicked<Number>& other_;
  Index rank_;
  Index stride_;
  Vector inverse_scales_;
  Table clicked_;  // for each line, the three sums of read_clicks(), a stride apart
  Table directions_;
  Table losses_;         // from loss_along()
  Buffer<double> fits_;  // of each click, before the step
  std::vector<Number> vector_;
  std::vector<Number> run_;
  Sums sums_;
};

// For lines whose clicks are spread over processes. Each splits them alike, to get the same digits.
template <class Number>
Sums update_together(const SparseView& cells, Lines& own, const Clicked<Number>& other,
                     const Common& common, const Runtime& runtime) {
  const Blocks ranges = split_evenly(cells.rows, kTaskWork / 32);
  const auto count = static_cast<Index>(ranges.size());
  std::vector<Block<Number>> blocks;
  blocks.reserve(count);
  for (const Range lines : ranges) blocks.emplace_back(cells, lines, own, other);
  for (const Stage stage : {Stage::read, Stage::aim, Stage::move}) {
    runtime.run(count,
                [&](Index b) { dispatch<Block<Number>>(common.isa, &blocks[b], stage, common); });
    if (stage == Stage::move) break;
    Table whole(cells.rows, blocks[0].click_sums(stage).cols());
    for (Index b = 0; b < count; ++b) {
      std::copy_n(blocks[b].click_sums(stage).row(0), ranges[b].size() * whole.stride(),
                  whole.row(ranges[b].begin));
    }
    merge(whole, runtime);
    for (Index b = 0; b < count; ++b) {
      blocks[b].click_sums(stage) = Table(whole.view().row_range(ranges[b]));
    }
  }
  Sums total{0, 0, Vector::Zero(own.means.cols())};
  for (const Block<Number>& block : blocks) total += block.sums();
  return total;
}

template <class Number>
Sums update_in(const SparseView& cells, Lines& own, const Given& given, const Runtime& runtime) {
  const Index rank = own.means.cols();
  const Clicked<Number> other(given.other, runtime);
  const Common common{Table(view_of(given.gram)), given.gram.diagonal(), given.precision,
                      runtime.isa()};
  if (runtime.merges()) return update_together(cells, own, other, common, runtime);
  return runtime.sum(split_rows(cells, rank + 16, rank * rank / 4 + 16 * rank),
                     Sums{0, 0, Vector::Zero(rank)}, [&](Range lines) {
                       Block<Number> block(cells, lines, own, other);
                       for (const Stage stage : {Stage::read, Stage::aim, Stage::move}) {
                         dispatch<Block<Number>>(common.isa, &block, stage, common);
                       }
                       return block.sums();
                     });
}

}  // namespace

Matrix Lines::gram(const Runtime& runtime) const {
  const Index rank = means.cols();
  const Table zeros(rank, rank);
  Table sums =
      runtime.sum(split_evenly(means.rows(), rank * rank / 16 + 16), zeros, [&](Range lines) {
        Table part = zeros;
        Table weighted(lines.size(), rank);
        for (Index i = lines.begin; i < lines.end; ++i) {
          row_of(weighted, i - lines.begin) = weights[i] * row_of(means, i);
          for (Index l = 0; l < rank; ++l) part(l, l) += weights[i] * variances(i, l);
        }
        multiply_add(means.view().row_range(lines).transposed(), weighted, part, runtime.isa());
        return part;
      });
  merge(sums, runtime);
  return to_matrix(sums.view());
}

Sums& Sums::operator+=(const Sums& more) {
  clicked_loss += more.clicked_loss;
  log_det += more.log_det;
  squares += more.squares;
  return *this;
}

Sums update(const SparseView& cells, Lines& own, const Given& given, const Runtime& runtime) {
  return (given.floats ? update_in<float> : update_in<double>)(cells, own, given, runtime);
}

}  // namespace qb::clicks
