// The cheap update of a block of lines, from their old means to their share of the side's sums.
#pragma once

#include "models/completion/cheap.h"
#include "models/completion/line_step.h"

namespace qb::completion {

// With so many cells for each unknown, a line's precision is nearly diagonal in the basis, and it
// takes one step in place of two.
constexpr Index kAmpleCells = 8;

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
struct StepPlan {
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

struct StepResults {
  Table means;
  Table variances;
  Vector errors;
  Vector gains;
};

// Some lines in the basis, as rows of floats.
class LineBlock {
 public:
  // With `apart`, each line keeps its own work between passes.
  LineBlock(const StepPlan& plan, Index most, bool apart)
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
  QB_INLINE static void run(LineBlock* block, Range stages, StepResults* out) {
    const StepPlan& plan = block->plan_;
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

  void store(StepResults& out, Stepped& total) {
    dispatch<Store>(plan_.isa, this, &out, &total);
    const Index order = plan_.dimension + 1;
    add_cross(means_.data(), width_, order, total.sums.products[DiagonalSums::by_rows]);
    add_cross(room_.data(), width_, order, total.sums.products[DiagonalSums::by_cells]);
    add_cross(centres_.data(), width_, order, total.sums.products[DiagonalSums::by_precision]);
    add_cross(features_.data(), plan_.features.stride(), plan_.features.cols(), total.cross);
  }

 private:
  // Writes the doubles and adds up the variances. It leaves the means in the room as counted by
  // cells, and in place of the centres as counted by precision.
  struct Store {
    template <Index W>
    QB_INLINE static void run(LineBlock* block, StepResults* out, Stepped* total) {
      for (Index k = 0; k < out->means.stride(); k += W) block->store_strip<W>(k, out, total);
    }
  };

  template <Index W>
  QB_INLINE void store_strip(Index k, StepResults* out, Stepped* total) {
    using Vec = typename Simd<W>::Vec;
    using Half = typename HalfOf<W>::Vec;
    const Index lanes = std::min(W, plan_.dimension - k);
    Vec sums[3] = {};
    Vec product = Vec{} + 1;
    for (Index i = lines_.begin, at = k; i < lines_.end; ++i, at += width_) {
      const Half mean = *reinterpret_cast<const Half*>(means_.data() + at);
      const Vec variance =
          __builtin_convertvector(*reinterpret_cast<const Half*>(variances_.data() + at), Vec);
      const double count = plan_.how.counts[i];
      *Simd<W>::at(out->means.row(i) + k) = __builtin_convertvector(mean, Vec);
      *reinterpret_cast<Half*>(room_.data() + at) = mean * static_cast<float>(count);
      const double precision = count * weight_of(plan_.how.own_weights, i);
      *reinterpret_cast<Half*>(centres_.data() + at) = mean * static_cast<float>(precision);
      if (k < out->variances.stride()) *Simd<W>::at(out->variances.row(i) + k) = variance;
      sums[DiagonalSums::by_rows] += variance;
      sums[DiagonalSums::by_cells] += count * variance;
      sums[DiagonalSums::by_precision] += precision * variance;
      product *= variance;
      // A logarithm is slow, and 16 variances cannot underflow a double.
      if ((i - lines_.begin) % 16 < 15 && i + 1 < lines_.end) continue;
      for (Index c = 0; c < lanes; ++c) total->log_det -= std::log(product[c]);
      product = Vec{} + 1;
    }
    for (Index c = 0; c < lanes; ++c) {
      for (const int counted : DiagonalSums::kCountings)
        total->sums.variances[counted][k + c] += sums[counted][c];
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

  const StepPlan& plan_;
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

}  // namespace qb::completion
