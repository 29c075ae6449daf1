#include "models/clicks/lines.h"

#include "math/sparse_lines.h"

namespace qb::clicks {
namespace {

// What a click reads of a line of the other side: its means, and its `spreads`, which are its mean
// squares and then its variances.
template <class Number>
struct Read {
  Gathered<Number> means;
  Gathered<Number> spreads;
  const double* weights;
};

template <class Number>
Read<Number> gather_lines(const Lines& lines, const Runtime& runtime) {
  const Index rank = lines.means.cols();
  Read<Number> read{{}, {}, lines.weights.data()};
  read.means.reshape({0, lines.means.rows()}, rank, kVectorBytes);
  read.spreads.reshape({0, lines.means.rows()}, 2 * rank, kVectorBytes);
  runtime.for_each(split_evenly(lines.means.rows(), 16 * rank + 16), [&](Range block) {
    Vector both(2 * rank);
    for (Index j = block.begin; j < block.end; ++j) {
      both.tail(rank) = row_of(lines.variances, j);
      both.head(rank) = both.tail(rank) + row_of(lines.means, j).cwiseAbs2();
      read.means.set_row(j, lines.means.row(j), 1);
      read.spreads.set_row(j, both.data(), 1);
    }
  });
  return read;
}

// Updates a few lines, so that the rows which their clicks select are still in the cache for the
// second reading, and their products with the Gram matrix are one multiplication.
template <class Number>
class Block {
 public:
  Block(const SparseView& cells, Range lines, Lines& own, const Read<Number>& other)
      : cells_(cells),
        lines_(lines),
        own_(own),
        other_(other),
        rank_(own.means.cols()),
        spreads_(lines.size(), 2 * rank_),
        gradients_(lines.size(), rank_),
        directions_(lines.size(), rank_),
        fits_(cells.start[lines.end] - cells.start[lines.begin] + kDotOverrun),
        vector_(other.means.stride()) {}

  template <Index W>
  QB_INLINE static Sums run(const SparseView& cells, Range lines, Lines* own,
                            const Read<Number>& other, const Table& gram, double precision,
                            Isa isa) {
    Block block(cells, lines, *own, other);
    Sums sums{0, 0, Vector::Zero(gram.cols())};
    Table products(lines.size(), gram.cols());
    multiply_add(own->means.view().row_range(lines), gram, products, isa);
    for (Index i = lines.begin; i < lines.end; ++i) {
      block.read_clicks<W>(i);
      sums.log_det += block.aim(i, gram, products.row(i - lines.begin), precision);
    }
    products *= 0;
    multiply_add(block.directions_.view(), gram, products, isa);
    for (Index i = lines.begin; i < lines.end; ++i) {
      block.move<W>(i, products.row(i - lines.begin), precision, sums);
    }
    return sums;
  }

 private:
  Line line(Index i) const { return {cells_.index + cells_.start[i], cells_.entries_in(i)}; }
  double* fits(Index i) { return fits_.data() + cells_.start[i] - cells_.start[lines_.begin]; }

  template <Index W>
  QB_INLINE void dots(Index i, const double* values, double* out) {
    std::copy_n(values, rank_, vector_.begin());
    LineKernels<W, Number>::dots(line(i), vector_.data(),
                                 {other_.means.row(0), other_.means.stride()}, out);
  }

  template <Index W>
  QB_INLINE void read_clicks(Index i) {
    const Line clicks = line(i);
    const double* confidence = cells_.value + cells_.start[i];
    double* fit = fits(i);
    dots<W>(i, own_.means.row(i), fit);
    factors_.resize(2 * clicks.count);
    for (Index e = 0; e < clicks.count; ++e) {
      const double weight = other_.weights[clicks.index[e]];
      factors_[e] = static_cast<Number>(weight * (1 + confidence[e] * (1 - fit[e])));
      factors_[clicks.count + e] = static_cast<Number>(weight * confidence[e]);
    }
    LineKernels<W, Number>::add_rows(clicks, factors_.data(),
                                     {other_.means.row(0), other_.means.stride()}, rank_,
                                     gradients_.row(i - lines_.begin));
    LineKernels<W, Number>::add_rows(clicks, factors_.data() + clicks.count,
                                     {other_.spreads.row(0), other_.spreads.stride()}, 2 * rank_,
                                     spreads_.row(i - lines_.begin));
  }

  // Sets the line's variances and its direction. Returns its share of Sums::log_det.
  QB_INLINE double aim(Index i, const Table& gram, const double* product, double precision) {
    const double weight = precision * own_.weights[i];
    const double* spread = spreads_.row(i - lines_.begin);
    double* gradient = gradients_.row(i - lines_.begin);
    double determinant = 1;
    double log_det = 0;
    for (Index l = 0; l < rank_; ++l) {
      const double prior = 1 / (own_.widths[i] * own_.scales[l]);
      const double mean = own_.means(i, l);
      const double curvature = weight * (gram(l, l) + spread[l]) + prior;
      own_.variances(i, l) = 1 / curvature;
      gradient[l] = weight * (gradient[l] - product[l] - spread[rank_ + l] * mean) - prior * mean;
      directions_(i - lines_.begin, l) = gradient[l] * own_.variances(i, l);
      determinant *= curvature * own_.widths[i];
      if (determinant > 1e200 || determinant < 1e-200) {
        log_det += std::log(std::exchange(determinant, 1));
      }
    }
    return log_det + std::log(determinant);
  }

  template <Index W>
  QB_INLINE void move(Index i, const double* product, double precision, Sums& sums) {
    const Line clicks = line(i);
    const auto direction = row_of(directions_, i - lines_.begin);
    const auto spread = row_of(spreads_, i - lines_.begin);
    moves_.resize(clicks.count + kDotOverrun);
    dots<W>(i, direction.data(), moves_.data());
    // The clicks' loss is a quadratic in the step.
    std::array<double, 3> loss{};
    const double* fit = fits(i);
    for (Index e = 0; e < clicks.count; ++e) {
      const double weight = other_.weights[clicks.index[e]];
      const double extra = weight * cells_.value[cells_.start[i] + e];
      loss[0] += (weight + extra) * (1 - 2 * fit[e]) + extra * fit[e] * fit[e];
      loss[1] += 2 * moves_[e] * (extra * fit[e] - weight - extra);
      loss[2] += extra * moves_[e] * moves_[e];
    }
    const double curvature =
        precision * own_.weights[i] *
            (direction.dot(Eigen::Map<const Vector>(product, rank_)) + loss[2] +
             direction.cwiseAbs2().dot(spread.tail(rank_))) +
        direction.cwiseAbs2().cwiseQuotient(own_.scales).sum() / own_.widths[i];
    const double step =
        curvature > 0 ? direction.dot(row_of(gradients_, i - lines_.begin)) / curvature : 0;
    auto mean = row_of(own_.means, i);
    const auto variance = row_of(own_.variances, i);
    mean += step * direction;
    sums.clicked_loss += own_.weights[i] * (loss[0] + step * (loss[1] + step * loss[2]) +
                                            mean.cwiseAbs2().dot(spread.tail(rank_)) +
                                            variance.dot(spread.head(rank_)));
    sums.squares += (mean.cwiseAbs2() + variance) * (1 / own_.widths[i]);
  }

  const SparseView& cells_;
  Range lines_;
  Lines& own_;
  const Read<Number>& other_;
  Index rank_;
  Table spreads_;  // summed over each line's clicks, by their confidence
  Table gradients_;
  Table directions_;
  Buffer<double> fits_;   // of each click, before the step
  Buffer<double> moves_;  // of one line's clicks, for a step of 1
  Buffer<Number> factors_;
  std::vector<Number> vector_;
};

template <class Number>
Sums update_in(const SparseView& cells, Lines& own, const Given& given, const Runtime& runtime) {
  const Index rank = own.means.cols();
  const Read<Number> other = gather_lines<Number>(given.other, runtime);
  const Table gram(view_of(given.gram));
  return runtime.sum(split_rows(cells, 2 * rank + 16, rank * rank / 2 + 32 * rank),
                     Sums{0, 0, Vector::Zero(rank)}, [&](Range lines) {
                       return dispatch<Block<Number>>(runtime.isa(), cells, lines, &own, other,
                                                      gram, given.precision, runtime.isa());
                     });
}

}  // namespace

Matrix Lines::gram(const Runtime& runtime) const {
  const Index rank = means.cols();
  const Table zeros(rank, rank);
  const Table sums =
      runtime.sum(split_evenly(means.rows(), rank * rank / 8 + 16), zeros, [&](Range lines) {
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
