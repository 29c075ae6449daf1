#include "models/clicks/lines.h"

#include <array>

#include "models/clicks/clicked.h"

namespace qb::clicks {
namespace {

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
        fits_(cells.start[lines.end] - cells.start[lines.begin] + kDotOverrun),
        vector_(stride_),
        run_(3 * stride_),
        squares_(Vector::Zero(rank_)) {}

  template <Index W>
  QB_INLINE static Sums run(const SparseView& cells, Range lines, Lines* own,
                            const Clicked<Number>& other, const Table& gram, const Vector& diagonal,
                            double precision, Isa isa) {
    Block block(cells, lines, *own, other);
    Sums sums{0, 0, {}};
    Table products(lines.size(), gram.cols());
    multiply_add(own->means.view().row_range(lines), gram, products, isa);
    for (Index i = lines.begin; i < lines.end; ++i) {
      block.read_clicks<W>(i);
      sums.log_det += block.aim<W>(i, diagonal.data(), products.row(i - lines.begin), precision);
    }
    products *= 0;
    multiply_add(block.directions_.view(), gram, products, isa);
    for (Index i = lines.begin; i < lines.end; ++i) {
      sums.clicked_loss += block.move<W>(i, products.row(i - lines.begin), precision);
    }
    sums.squares = std::move(block.squares_);
    return sums;
  }

 private:
  static constexpr Index kTile = Clicked<Number>::kTile;

  double* fits(Index entry) { return fits_.data() + entry - cells_.start[lines_.begin]; }

  // Some clicks of line i. Their lines' dot products with `vector_` go to `out`.
  template <Index W>
  QB_INLINE Line next_tile(Index i, Index first, double* out) {
    const Line tile{cells_.index + first, std::min(kTile, cells_.start[i + 1] - first)};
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
    const double* doubts = squares + stride_;
    const double* mean = own_.means.row(i);
    double* variance = own_.variances.row(i);
    double* direction = directions_.row(i - lines_.begin);
    const double* inverse_scales = inverse_scales_.data();
    for (Index l = 0; l < rank_; ++l) {
      const double prior = tightness * inverse_scales[l];
      variance[l] = 1 / (weight * (diagonal[l] + squares[l] + doubts[l]) + prior);
      gradient[l] = weight * (gradient[l] - product[l] - doubts[l] * mean[l]) - prior * mean[l];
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
    const std::array<double, 3> loss = loss_along<W>(i);
    const auto direction = row_of(directions_, i - lines_.begin);
    const double* clicked = clicked_.row(i - lines_.begin);
    const Entries squares(clicked + stride_, rank_);
    const Entries doubts(clicked + 2 * stride_, rank_);
    const double curvature =
        precision * own_.weights[i] *
            (direction.dot(Entries(product, rank_) + direction.cwiseProduct(doubts)) + loss[2]) +
        direction.cwiseAbs2().dot(inverse_scales_) / own_.widths[i];
    const double step = curvature > 0 ? direction.dot(Entries(clicked, rank_)) / curvature : 0;
    auto mean = row_of(own_.means, i);
    const auto variance = row_of(own_.variances, i);
    mean += step * direction;
    squares_ += (mean.cwiseAbs2() + variance) * (1 / own_.widths[i]);
    return own_.weights[i] * (loss[0] + step * (loss[1] + step * loss[2]) +
                              (mean.cwiseAbs2() + variance).dot(doubts) + variance.dot(squares));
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
  Buffer<double> fits_;  // of each click, before the step
  std::vector<Number> vector_;
  std::vector<Number> run_;
  Vector squares_;
};

template <class Number>
Sums update_in(const SparseView& cells, Lines& own, const Given& given, const Runtime& runtime) {
  const Index rank = own.means.cols();
  const Clicked<Number> other(given.other, runtime);
  const Vector diagonal = given.gram.diagonal();
  const Table gram(view_of(given.gram));
  return runtime.sum(split_rows(cells, rank + 16, rank * rank / 4 + 16 * rank),
                     Sums{0, 0, Vector::Zero(rank)}, [&](Range lines) {
                       return dispatch<Block<Number>>(runtime.isa(), cells, lines, &own, other,
                                                      gram, diagonal, given.precision,
                                                      runtime.isa());
                     });
}

}  // namespace

Matrix Lines::gram(const Runtime& runtime) const {
  const Index rank = means.cols();
  const Table zeros(rank, rank);
  const Table sums =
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
