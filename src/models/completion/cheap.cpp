#include "models/completion/cheap.h"

#include "models/completion/line_step.h"

namespace qb::completion {
namespace {

// Each side waits for the other, so the means go this many times as far as their steps ask.
// Anything below 2 still lowers the objective.
constexpr float kOverstep = 1.5;

// Of the covariates' coefficients. Times the overstep it must stay below 1, or the two would feed
// each other.
constexpr double kMomentum = 0.5;

// With so many cells for each unknown, a line's precision is nearly diagonal in the basis, and it
// takes one step in place of two.
constexpr Index kAmpleCells = 8;

// Lines that are turned into the basis, stepped and summed together, while they are in the cache.
constexpr Index kBlockLines = 64;

Index float_width(Index count) { return (count + kFloatLanes - 1) / kFloatLanes * kFloatLanes; }

// Some rows of a table as floats, `width` apart.
struct ToFloats {
  template <Index W>
  QB_INLINE static void run(const Table& from, Range rows, const float* factors, float* to,
                            Index width) {
    using Half = typename HalfOf<W>::Vec;
    for (Index i = rows.begin; i < rows.end; ++i, to += width) {
      const float factor = factors ? factors[i - rows.begin] : 1;
      Index k = 0;
      for (; k < from.stride(); k += W) {
        *reinterpret_cast<Half*>(to + k) =
            factor * __builtin_convertvector(*Simd<W>::at(from.row(i) + k), Half);
      }
      for (; k < width; k += W) *reinterpret_cast<Half*>(to + k) = Half{};
    }
  }
};

Buffer<float> float_rows(const Matrix& a, Index width) {
  Buffer<float> rows(a.rows() * width, 0);
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index k = 0; k < a.cols(); ++k) rows[i * width + k] = static_cast<float>(a(i, k));
  }
  return rows;
}

// Adds some rows of `from`, each times its factor, times `map`, to `out`. `room` holds those rows.
void add_mapped(const Table& from, Range rows, const float* factors, const Buffer<float>& map,
                float* room, float* out, Index width, Isa isa) {
  dispatch<ToFloats>(isa, from, rows, factors, room, from.stride());
  multiply_add({room, rows.size(), from.cols(), from.stride(), 1}, map.data(), out, width, isa);
}

// `map` takes the other side's (z, 1) to its regressors.
Regressors regressors(const Side& other, const Vector& weights, const Matrix& map, Index width,
                      const Runtime& runtime) {
  const Index lines = other.size();
  const Index spread = other.own_variances().cols();
  Regressors out{width,
                 lines,
                 spread,
                 Buffer<float>((lines + spread + 1) * width),
                 Buffer<float>((lines + 1) * width),
                 Buffer<float>(lines)};
  const Buffer<float> rows = float_rows(map.transpose(), width);
  std::fill_n(std::copy_n(rows.data(), spread * width, out.means.data() + lines * width), width, 0);
  runtime.for_each(split_evenly(lines, (spread / 4 + 8) * width), [&](Range all) {
    Buffer<float> room(kBlockLines * other.own_means().stride());
    float factors[kBlockLines];
    for (Index first = all.begin; first < all.end; first += kBlockLines) {
      const Range some{first, std::min(first + kBlockLines, all.end)};
      for (Index j = some.begin; j < some.end; ++j) {
        factors[j - first] = static_cast<float>(weight_of(weights, j));
        out.roots[j] = std::sqrt(factors[j - first]);
      }
      float* means = out.means.data() + first * width;
      std::fill_n(means, some.size() * width, 0);
      add_mapped(other.own_means(), some, &out.roots[first], rows, room.data(), means, width,
                 runtime.isa());
      dispatch<ToFloats>(runtime.isa(), other.own_variances(), some, factors,
                         out.variances.data() + first * width, width);
    }
  });
  return out;
}

// The map from (z, 1) to (x, 1), and back.
struct Basis {
  Matrix forth;
  Matrix back;
};

// It makes the prior's precision the identity, and the `moments` of the regressors diagonal.
Basis shared_basis(const Vector& precision, const Matrix& moments) {
  const Index d = precision.size();
  const Vector sds = precision.cwiseSqrt().cwiseInverse();
  const Matrix turn =
      symmetric_spectrum(sds.asDiagonal() * moments.topLeftCorner(d, d) * sds.asDiagonal()).vectors;
  Basis basis{Matrix::Identity(d + 1, d + 1), Matrix::Identity(d + 1, d + 1)};
  basis.forth.topLeftCorner(d, d) = sds.asDiagonal() * turn;
  basis.back.topLeftCorner(d, d) = turn.transpose() * sds.cwiseInverse().asDiagonal();
  return basis;
}

// What some lines add to their side's summaries.
struct Stepped {
  DiagonalSums sums;
  Matrix cross;  // of the features with E (z, 1)
  double log_det = 0;

  Stepped& operator+=(const Stepped& other) {
    sums += other.sums;
    cross += other.cross;
    log_det += other.log_det;
    return *this;
  }
};

// All that the lines of one update share.
struct Plan {
  const Stepping& how;
  const Table& old_means;
  const Table& features;
  Index dimension;
  Regressors other;
  Buffer<float> to_basis;      // from the old (z, 1)
  Buffer<float> coefficients;  // of the features, for the prior's centre
  Buffer<float> centre;        // without them
  Buffer<float> is_free;
  float reach;
  Isa isa;
};

struct Results {
  Table means;
  Table variances;
  Vector errors;
  Vector gains;
};

// Some lines in the basis, as rows of floats.
class Block {
 public:
  // With `apart`, each line keeps its own work between passes.
  Block(const Plan& plan, Index most, bool apart)
      : plan_(plan),
        width_(plan.other.width),
        work_step_(apart ? LineState::work_size(width_) : 0),
        means_(most * width_),
        centres_(most * width_),
        variances_(most * width_),
        room_(most * std::max(width_, plan.old_means.stride())),
        features_(most * plan.features.stride()),
        work_(LineState::work_size(width_) * (apart ? most : 1), 0) {}

  void load(Range lines) {
    lines_ = lines;
    std::fill_n(means_.data(), lines.size() * width_, 0);
    add_mapped(plan_.old_means, lines, nullptr, plan_.to_basis, room_.data(), means_.data(), width_,
               plan_.isa);
    for (Index k = 0; k < lines.size(); ++k) {
      std::copy_n(plan_.centre.data(), width_, centres_.data() + k * width_);
    }
    add_mapped(plan_.features, lines, nullptr, plan_.coefficients, features_.data(),
               centres_.data(), width_, plan_.isa);
  }

  // Stage s uses the sums of pass s - 1, and makes those of pass s. The last one finishes.
  template <Index W>
  QB_INLINE static void run(Block* block, Range stages, Results* out) {
    const Plan& plan = block->plan_;
    const SparseView& all = plan.how.cells;
    for (Index i = block->lines_.begin; i < block->lines_.end; ++i) {
      const Index begin = all.start[i];
      const LineCells cells{{all.index + begin, all.entries_in(i)},
                            all.value + begin,
                            plan.how.cell_weights ? plan.how.cell_weights + begin : nullptr};
      LineStep<W> step(plan.other, plan.is_free.data(), block->state(i));
      const bool once = plan.how.counts[i] > static_cast<double>(kAmpleCells * plan.dimension);
      for (auto stage = static_cast<int>(stages.begin); stage < stages.end; ++stage) {
        if (stage > 0 && !(once && stage == 2)) step.use(stage - 1);
        if (stage < kLinePasses && !(once && stage == 1)) step.sum(stage, cells);
      }
      if (stages.end <= kLinePasses) continue;
      out->errors[i] = step.finish(plan.reach);
      out->gains[i] = step.gain();
    }
  }

  // Between the lines' sums and their rows of a table that can be merged.
  void exchange(Table& sums, bool outward) {
    for (Index i = lines_.begin; i < lines_.end; ++i) {
      Eigen::Map<Eigen::VectorXf> own(state(i).work, sums.cols());
      if (outward) row_of(sums, i) = own.cast<double>();
      if (!outward) own = row_of(sums, i).cast<float>();
    }
  }

  void store(Results& out, Stepped& total) {
    dispatch<Store>(plan_.isa, this, &out, &total);
    const Index order = plan_.dimension + 1;
    add_cross(means_.data(), width_, order, total.sums.products[0]);
    add_cross(room_.data(), width_, order, total.sums.products[1]);
    add_cross(features_.data(), plan_.features.stride(), plan_.features.cols(), total.cross);
  }

 private:
  // Writes the doubles and adds up the variances. It leaves the counted means in the room.
  struct Store {
    template <Index W>
    QB_INLINE static void run(Block* block, Results* out, Stepped* total) {
      for (Index k = 0; k < out->means.stride(); k += W) block->store_strip<W>(k, out, total);
    }
  };

  template <Index W>
  QB_INLINE void store_strip(Index k, Results* out, Stepped* total) {
    using Vec = typename Simd<W>::Vec;
    using Half = typename HalfOf<W>::Vec;
    const Index lanes = std::min(W, plan_.dimension - k);
    Vec sums[2] = {};
    Vec product = Vec{} + 1;
    for (Index i = lines_.begin, at = k; i < lines_.end; ++i, at += width_) {
      const Half mean = *reinterpret_cast<const Half*>(means_.data() + at);
      const Vec variance =
          __builtin_convertvector(*reinterpret_cast<const Half*>(variances_.data() + at), Vec);
      const double count = plan_.how.counts[i];
      *Simd<W>::at(out->means.row(i) + k) = __builtin_convertvector(mean, Vec);
      *reinterpret_cast<Half*>(room_.data() + at) = mean * static_cast<float>(count);
      if (k < out->variances.stride()) *Simd<W>::at(out->variances.row(i) + k) = variance;
      sums[0] += variance;
      sums[1] += count * variance;
      product *= variance;
      // A logarithm is slow, and 16 variances cannot underflow a double.
      if ((i - lines_.begin) % 16 < 15 && i + 1 < lines_.end) continue;
      for (Index c = 0; c < lanes; ++c) total->log_det -= std::log(product[c]);
      product = Vec{} + 1;
    }
    for (Index c = 0; c < lanes; ++c) {
      for (const int counted : {0, 1}) total->sums.variances[counted][k + c] += sums[counted][c];
    }
  }

  // Adds the products of some `columns` with the means, over the lines.
  void add_cross(const float* columns, Index stride, Index count, Matrix& total) {
    cross_.assign(count * width_, 0);
    multiply_add({columns, count, lines_.size(), 1, stride}, means_.data(), cross_.data(), width_,
                 plan_.isa);
    for (Index a = 0; a < count; ++a) {
      for (Index b = 0; b < total.rows(); ++b) total(b, a) += cross_[a * width_ + b];
    }
  }

  LineState state(Index i) {
    const Index k = i - lines_.begin;
    return {means_.data() + k * width_, centres_.data() + k * width_,
            variances_.data() + k * width_, work_.data() + k * work_step_,
            plan_.how.weight * weight_of(plan_.how.own_weights, i)};
  }

  const Plan& plan_;
  Index width_;
  Index work_step_;
  Range lines_{};
  Buffer<float> means_;
  Buffer<float> centres_;
  Buffer<float> variances_;
  Buffer<float> room_;
  Buffer<float> features_;
  Buffer<float> work_;
  Buffer<float> cross_;
};

Stepped no_steps(const Plan& plan) {
  const Index d = plan.dimension;
  const Matrix products = Matrix::Zero(d + 1, d + 1);
  return {{{products, products}, {Vector::Zero(d), Vector::Zero(d)}},
          Matrix::Zero(d + 1, plan.features.cols())};
}

Blocks line_tasks(const Plan& plan) {
  const Index width = plan.other.width;
  return split_rows(plan.how.cells, width / 2 + 8, (width + plan.features.cols() / 2) * width);
}

Stepped step_alone(const Plan& plan, Results& out, const Runtime& runtime) {
  return runtime.sum(line_tasks(plan), no_steps(plan), [&](Range lines) {
    constexpr Index kMost = 2 * kBlockLines;
    Stepped total = no_steps(plan);
    Block block(plan, std::min(kMost, lines.size()), false);
    for (Index first = lines.begin; first < lines.end; first += kMost) {
      block.load({first, std::min(first + kMost, lines.end)});
      dispatch<Block>(plan.isa, &block, Range{0, kLinePasses + 1}, &out);
      block.store(out, total);
    }
    return total;
  });
}

// Other processes hold some of each line's cells. All split the lines alike, so that their sums
// over the lines agree to the last digit.
Stepped step_together(const Plan& plan, Results& out, const Runtime& runtime) {
  const Index lines = plan.how.cells.rows;
  std::vector<Block> blocks;
  blocks.reserve(lines / kBlockLines + 1);
  for (Index first = 0; first < lines; first += kBlockLines) {
    blocks.emplace_back(plan, kBlockLines, true)
        .load({first, std::min(first + kBlockLines, lines)});
  }
  Table sums(lines, LineState::sums_size(plan.other.width));
  for (Index stage = 0; stage <= kLinePasses; ++stage) {
    if (stage > 0) merge(sums, runtime, true);
    runtime.run(static_cast<Index>(blocks.size()), [&](Index b) {
      blocks[b].exchange(sums, false);
      dispatch<Block>(plan.isa, &blocks[b], Range{stage, stage + 1}, &out);
      blocks[b].exchange(sums, true);
    });
  }
  Stepped total = no_steps(plan);
  for (Block& block : blocks) block.store(out, total);
  return total;
}

Plan make_plan(const Factorisation& factors, int axis, const Stepping& how, const Basis& basis,
               const Matrix& to_regressors) {
  const Mode& own = factors.mode(axis);
  const Side& other = factors.mode(1 - axis).side;
  const Index d = factors.dimension();
  const Index width = float_width(std::max(d + 1, other.own_variances().cols()));
  const BlockPrior prior = factors.block_prior(axis);
  const Matrix back = basis.back.transpose();
  Matrix centre = Matrix::Ones(1, d + 1);
  centre.leftCols(d) = prior.mean.transpose();
  const Matrix coefficients = own.covariates.coefficients_ahead(kMomentum);
  return {how,
          own.side.own_means(),
          own.covariates.features(),
          d,
          regressors(other, how.other_weights, product(basis.forth.transpose(), to_regressors),
                     width, own.runtime),
          float_rows(product(own.side.pending().transpose(), back), width),
          float_rows(product(coefficients, back.topRows(d)), width),
          float_rows(product(centre, back), width),
          float_rows(Matrix::Ones(1, d), width),
          how.oversteps ? kOverstep : 1,
          own.runtime.isa()};
}

}  // namespace

// An offset meets the other side's 1, and without offsets the two 1s do not meet.
Matrix pairing(Index dimension, bool offsets) {
  Matrix pairs = Matrix::Identity(dimension + 1, dimension + 1);
  if (offsets) pairs.row(dimension).swap(pairs.row(dimension - 1));
  if (!offsets) pairs(dimension, dimension) = 0;
  return pairs;
}

SideStep step_side(Factorisation& factors, int axis, const Stepping& how) {
  const Index d = factors.dimension();
  const Mode& other = factors.mode(1 - axis);
  const Vector precision = factors.block_prior(axis).precision;
  const Matrix to_regressors = product(pairing(d, factors.prior().offsets), other.side.pending());
  const Basis basis = shared_basis(
      precision,
      product(product(to_regressors, other.side.own_sums().moments(1)), to_regressors.transpose()));
  const Plan plan = make_plan(factors, axis, how, basis, to_regressors);
  const Index lines = how.cells.rows;
  Results out{{}, {}, Vector(lines), Vector(lines)};
  out.means.reshape_unset(lines, d + 1);
  out.variances.reshape_unset(lines, d);
  Stepped total = other.runtime.merges() ? step_together(plan, out, other.runtime)
                                         : step_alone(plan, out, other.runtime);
  const Runtime& runtime = factors.mode(axis).runtime;
  total.sums.merge(runtime);
  merge(total.cross, runtime);
  factors.side(axis).finish_update(std::move(out.means), std::move(out.variances),
                                   std::move(total.sums), basis.forth);
  factors.finish_step(
      axis, product(basis.forth, total.cross).transpose(),
      runtime.merged(total.log_det) + factors.mode(axis).lines * precision.array().log().sum());
  return {std::move(out.errors), runtime.merged(out.gains.sum())};
}

}  // namespace qb::completion
