#include "models/intensity/side.h"

#include <stdexcept>

#include "math/bisect.h"
#include "math/gamma_lanes.h"
#include "math/special.h"

namespace qb::intensity {
namespace {

// The shape of an entry whose geometric mean is its mean, to single precision.
constexpr double kCertain = 1e7;

// A dead component stops here, clear of the floats that underflow.
constexpr double kLeastLevel = 1e-10;

// Momentum carries an entry no further than this factor.
constexpr double kLongestStep = 3;

// Nearly x (x / before)^momentum, with no logarithm.
template <Index W>
QB_INLINE void carry_on(typename Simd<W>::Vec* x, const typename Simd<W>::Vec* before,
                        double momentum) {
  using Vec = typename Simd<W>::Vec;
  const auto rose = *x > *before;
  const Vec low = rose ? *before : *x;
  const Vec high = rose ? *x : *before;
  const Vec further =
      low + momentum * ((high < kLongestStep * low ? high : kLongestStep * low) - low);
  *x *= (rose ? further : low) / (rose ? low : further);
}

}  // namespace

// Returns the sums of the means, and of the means over the lines' sizes.
struct LookAhead {
  template <Index W>
  QB_INLINE static Table run(Side* side, Range lines, double momentum) {
    using S = Simd<W>;
    using Vec = typename S::Vec;
    Table sums(2, side->width());
    for (Index i = lines.begin; i < lines.end; ++i) {
      const double inverse_size = 1 / side->data_->sizes[side->axis_][i];
      double* means = side->mean_.table().row(i);
      for (Index k = 0; k < side->width(); k += W) {
        Vec shape = *S::at(side->now_.shapes.row(i) + k);
        Vec rate = *S::at(side->now_.rates.row(i) + k);
        if (momentum > 0) {
          const Vec old_shape = *S::at(side->before_.shapes.row(i) + k);
          const Vec old_rate = *S::at(side->before_.rates.row(i) + k);
          const Vec least = *S::at(&side->prior_shapes_[k]);
          carry_on<W>(&shape, &old_shape, momentum);
          carry_on<W>(&rate, &old_rate, momentum);
          shape = shape < least ? least : shape;
        }
        const Vec scale = *S::at(&side->learnt_[k]) / rate;
        *S::at(means + k) = shape * scale;
        *S::at(sums.row(0) + k) += shape * scale;
        *S::at(sums.row(1) + k) += shape * scale * inverse_size;
        if (side->mode_) continue;
        Vec geometric;
        GammaLanes<W>(&shape).geometric_mean(&geometric);
        *S::at(side->geometric_.table().row(i) + k) = geometric * scale;
      }
      for (Index k = 0; k < side->known(); ++k) {
        sums(0, k) += means[k] = (*side->known_)(i, k);
        if (!side->mode_) side->geometric_.table()(i, k) = means[k];
      }
    }
    return sums;
  }
};

struct UpdateLines {
  template <Index W>
  QB_INLINE static double run(Side* side, const LineSums& sums, double alpha) {
    using S = Simd<W>;
    using Vec = typename S::Vec;
    const Vector prior_weights = side->prior_shapes_.cwiseQuotient(side->levels_);
    const Table& geometric = side->view().geometric->table();
    Vec agreement{};
    for (Index i = sums.lines.begin; i < sums.lines.end; ++i) {
      const double inverse_size = 1 / side->data_->sizes[side->axis_][i];
      for (Index k = 0; k < side->width(); k += W) {
        const Vec gain = *S::at(sums.gains.row(i - sums.lines.begin) + k);
        const Vec cost = *S::at(sums.costs.row(i - sums.lines.begin) + k);
        const Vec shape =
            *S::at(&side->prior_shapes_[k]) + alpha * gain * *S::at(geometric.row(i) + k);
        const Vec rate =
            *S::at(&prior_weights[k]) * inverse_size + alpha * (cost > 0 ? cost : Vec{});
        *S::at(side->before_.shapes.row(i) + k) = shape;
        *S::at(side->before_.rates.row(i) + k) = rate;
        // The new mean against the look-ahead and against the old mean, each as a ratio.
        const Vec ahead = *S::at(side->mean_.table().row(i) + k) * rate;
        const Vec fresh = shape * *S::at(side->now_.rates.row(i) + k);
        const Vec old = rate * *S::at(side->now_.shapes.row(i) + k);
        agreement += *S::at(&side->learnt_[k]) * shape * (shape - ahead) * (fresh - old) /
                     ((shape + ahead) * (fresh + old));
      }
    }
    return S::sum(&agreement);
  }
};

// Returns the sums of E log(entry / size), and of the terms in an entry's own shape alone.
struct SumLogs {
  template <Index W>
  QB_INLINE static Table run(const Side* side, Range lines) {
    using S = Simd<W>;
    using Vec = typename S::Vec;
    Table sums(2, side->width());
    for (Index i = lines.begin; i < lines.end; ++i) {
      for (Index k = 0; k < side->width(); k += W) {
        const Vec shape = *S::at(side->now_.shapes.row(i) + k);
        Vec logs = (side->mode_ ? shape : Vec{} + 1.0) /
                   (*S::at(side->now_.rates.row(i) + k) * side->data_->sizes[side->axis_][i]);
        Elementary<W>::log(&logs);
        if (!side->mode_) {
          Vec log_gamma;
          Vec digamma;
          GammaLanes<W>(&shape).logs(&log_gamma, &digamma);
          logs += digamma;
          *S::at(sums.row(1) + k) += shape * (digamma - 1.0) - log_gamma;
        }
        *S::at(sums.row(0) + k) += logs;
      }
    }
    return sums;
  }
};

void Side::reset(const Table& values, double shape) {
  rank_ = values.cols();
  const Index padded = std::max(values.stride(), kMaxLanes);
  now_.shapes.reshape_unset(size(), padded);
  now_.rates.reshape_unset(size(), padded);
  for (Index i = 0; i < size(); ++i) {
    for (Index k = 0; k < padded; ++k) {
      now_.shapes(i, k) = kCertain;
      now_.rates(i, k) = k >= known() && k < rank_ ? kCertain / values(i, k) : 1;
    }
  }
  before_ = now_;
  prior_shapes_ = Vector::Constant(padded, shape);
  levels_ = Vector::Ones(padded);
  look_ahead(0);
}

void Side::move_to(const Table& means) {
  for (Index i = 0; i < size(); ++i) {
    for (Index k = known(); k < rank_; ++k) {
      now_.shapes(i, k) = std::max(means(i, k) * now_.rates(i, k), prior_shapes_[k]);
    }
  }
  before_ = now_;
  look_ahead(0);
}

void Side::keep(const std::vector<Index>& components) {
  rank_ = static_cast<Index>(components.size());
  const Index padded = std::max<Index>((rank_ + kMaxLanes - 1) / kMaxLanes, 1) * kMaxLanes;
  // The padding only has to be positive, so it repeats a component.
  const auto source = [&](Index k) { return k < rank_ ? components[k] : 0; };
  for (Table* table : {&now_.shapes, &now_.rates, &before_.shapes, &before_.rates}) {
    Table kept(size(), padded);
    for (Index i = 0; i < size(); ++i) {
      for (Index k = 0; k < padded; ++k) kept(i, k) = (*table)(i, source(k));
    }
    *table = std::move(kept);
  }
  for (Vector* terms : {&prior_shapes_, &levels_}) {
    Vector kept(padded);
    for (Index k = 0; k < padded; ++k) kept[k] = (*terms)[source(k)];
    *terms = std::move(kept);
  }
  look_ahead(0);
}

void Side::hold_levels(const Vector& levels) {
  held_levels_ = true;
  levels_.head(rank_) = levels.cwiseMax(kLeastLevel);
}

void Side::look_ahead(double momentum) {
  mean_.reshape(size(), width(), data_->floats);
  geometric_.reshape(mode_ ? 0 : size(), width(), data_->floats);
  learnt_ = Vector::Zero(width());
  learnt_.segment(known(), rank_ - known()).setOnes();
  Table sums = runtime_->sum(blocks(), Table(2, width()), [&](Range lines) {
    Table part = dispatch<LookAhead>(runtime_->isa(), this, lines, momentum);
    mean_.publish(lines, runtime_->isa());
    if (!mode_) geometric_.publish(lines, runtime_->isa());
    return part;
  });
  merge(sums, runtime_->over(axis_));
  totals_ = row_of(sums, 0);
  relative_ = row_of(sums, 1) / lines();
  if (!held_levels_) levels_ = relative_.cwiseMax(kLeastLevel);
}

double Side::update(const LineSums& sums, double alpha) {
  return dispatch<UpdateLines>(runtime_->isa(), this, sums, alpha);
}

double Side::penalty() {
  Table sums = runtime_->sum(blocks(), Table(2, width()), [&](Range lines) {
    return dispatch<SumLogs>(runtime_->isa(), this, lines);
  });
  merge(sums, runtime_->over(axis_));
  log_relative_ = row_of(sums, 0) / lines();
  double total = 0;
  for (Index k = known(); k < rank_; ++k) {
    const double shape = prior_shapes_[k];
    const double rate = shape / levels_[k];
    total += sums(1, k) + lines() * (log_gamma(shape) + rate * relative_[k] -
                                     shape * (std::log(rate) + log_relative_[k]));
  }
  return total;
}

void Side::learn_shapes() {
  for (Index k = known(); k < rank_ && !held_levels_; ++k) {
    const double spread = std::log(relative_[k]) - log_relative_[k];
    prior_shapes_[k] = bisect(kLeastShape, kMostShape, 40, [&](double shape) {
      return std::log(shape) - digamma(shape) > spread;
    });
  }
}

void Side::rescale(const Vector& factors) {
  for (Table* rates : {&now_.rates, &before_.rates}) {
    for (Index i = 0; i < size(); ++i) row_of(*rates, i).head(rank_).array() /= factors.array();
  }
}

void Side::rescale_lines(const Vector& factors) {
  for (Table* rates : {&now_.rates, &before_.rates}) {
    for (Index i = 0; i < size(); ++i) {
      // The analyser takes Eigen's loops, which fill `factors`, to run no times.
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign)
      const double factor = factors[i];
      row_of(*rates, i).head(rank_) /= factor;
    }
  }
}

void Side::archive(Archive& archive) {
  archive("rank", rank_)("mode", mode_)("held_levels", held_levels_);
  now_.archive(archive.within("now"), axis_);
  before_.archive(archive.within("before"), axis_);
  archive("prior_shapes", prior_shapes_)("levels", levels_);
  if (!archive.loading()) return;
  bool whole = rank_ >= known() && rank_ <= width() && width() > 0 && width() % kMaxLanes == 0 &&
               prior_shapes_.size() == width() && levels_.size() == width();
  for (const Table* table : {&now_.shapes, &now_.rates, &before_.shapes, &before_.rates}) {
    whole = whole && table->rows() == size() && table->cols() == width();
  }
  if (!whole) throw std::invalid_argument("the saved factors do not fit the data");
  look_ahead(0);
}

}  // namespace qb::intensity
