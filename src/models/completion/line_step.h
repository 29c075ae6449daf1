// A cheap update of one line: its variances, and two steps of conjugate gradients on its mean, with
// the variances as their preconditioner. The line's prior is the standard normal about its centre.
//
// It takes three passes over the line's cells. On a cluster the sums of each are merged before the
// next, so all that lasts between them is in a row of floats.
#pragma once

#include "models/completion/line_pass.h"

namespace qb::completion {

constexpr int kLinePasses = 3;

// Vectors of the regressors' width, of which the first are the line's (z, 1).
struct LineState {
  float* mean;
  const float* centre;
  float* variance;
  float* work;    // work_size() long
  double weight;  // the temperature times the line's noise precision

  static Index work_size(Index width) { return 6 * width + 2 * kFloatLanes; }

  // The start of `work`, which holds the sums over the cells.
  static Index sums_size(Index width) { return 2 * width + kFloatLanes; }
};

template <Index W>
class LineStep {
 public:
  // `is_free` is 1 at each entry of z, and 0 from the 1 on.
  QB_INLINE LineStep(const Regressors& other, const float* is_free, const LineState& line)
      : other_(other),
        is_free_(P::at(is_free)),
        line_(line),
        vectors_(other.width / P::kCount),
        products_(P::at(line.work)),
        squares_(products_ + vectors_),
        total_(line.work + 2 * other.width),
        spread_(P::at(total_ + kFloatLanes)),
        gradient_(spread_ + vectors_),
        direction_(gradient_ + vectors_),
        step_(direction_ + vectors_),
        cost_(line.work + 6 * other.width + kFloatLanes),
        slope_(cost_ + 1),
        gain_(cost_ + 2),
        uncertainty_(cost_ + 3) {}

  QB_INLINE void sum(int pass, const LineCells& cells) {
    const PassSums out{floats(products_), floats(squares_), floats(spread_)};
    if (pass == 0) *total_ = LinePass<W, Sums::all>(other_, line_.mean, out).run(cells);
    if (pass == 1)
      *total_ = LinePass<W, Sums::products>(other_, floats(direction_), out).run(cells);
    if (pass == 2) *total_ = LinePass<W, Sums::squares>(other_, floats(direction_), out).run(cells);
  }

  QB_INLINE void use(int pass) {
    if (pass == 0) first_direction();
    if (pass == 1) second_direction();
    if (pass == 2) advance();
  }

  // Moves the mean `reach` times the way that the steps found. Returns the expected squared error.
  QB_INLINE double finish(float reach) {
    Vec distance = {};
    for (Index v = 0; v < vectors_; ++v) {
      P::at(line_.mean)[v] += reach * step_[v];
      const Vec gap = P::at(line_.mean)[v] - P::at(line_.centre)[v];
      distance += gap * gap;
    }
    const double moved = double{*cost_} - reach * (2 - reach) * *gain_ - sum_of(&distance);
    return std::max(moved / line_.weight + *uncertainty_, 0.0);
  }

  // What the steps would take off the objective, at a reach of 1.
  QB_INLINE double gain() const { return *gain_ / 2; }

 private:
  using P = Pack<W, float>;
  using Vec = typename P::Vec;

  QB_INLINE static float* floats(Vec* vectors) { return reinterpret_cast<float*>(vectors); }

  QB_INLINE static float sum_of(const Vec* x) {
    float total = 0;
    QB_UNROLL for (Index c = 0; c < P::kCount / 2; ++c) total += (*x)[c] + (*x)[c + P::kCount / 2];
    return total;
  }

  QB_INLINE void first_direction() {
    const auto weight = static_cast<float>(line_.weight);
    Vec distance = {};
    Vec slope = {};
    Vec uncertainty = {};
    for (Index v = 0; v < vectors_; ++v) {
      const Vec gap = P::at(line_.mean)[v] - P::at(line_.centre)[v];
      const Vec variance = is_free_[v] / (1 + weight * squares_[v]);
      P::at(line_.variance)[v] = variance;
      gradient_[v] = weight * products_[v] - gap;
      direction_[v] = variance * gradient_[v];
      step_[v] = Vec{};
      distance += gap * gap;
      slope += direction_[v] * gradient_[v];
      uncertainty += variance * squares_[v];
    }
    *cost_ = weight * *total_ + sum_of(&distance);
    *slope_ = sum_of(&slope);
    *gain_ = 0;
    *uncertainty_ = sum_of(&uncertainty);
  }

  // To the lowest point along the direction. Returns the length of that step.
  QB_INLINE float advance() {
    Vec squares = {};
    for (Index v = 0; v < vectors_; ++v) squares += direction_[v] * direction_[v];
    const float curvature = static_cast<float>(line_.weight) * *total_ + sum_of(&squares);
    const float length = curvature > kTiny ? *slope_ / curvature : 0;
    for (Index v = 0; v < vectors_; ++v) step_[v] += length * direction_[v];
    *gain_ += length * *slope_;
    return length;
  }

  QB_INLINE void second_direction() {
    const float length = advance();
    Vec slopes = {};
    for (Index v = 0; v < vectors_; ++v) {
      gradient_[v] -= length * (static_cast<float>(line_.weight) * products_[v] + direction_[v]);
      slopes += P::at(line_.variance)[v] * gradient_[v] * gradient_[v];
    }
    const float slope = sum_of(&slopes);
    const float kept = *slope_ > kTiny ? slope / *slope_ : 0;
    for (Index v = 0; v < vectors_; ++v) {
      direction_[v] = P::at(line_.variance)[v] * gradient_[v] + kept * direction_[v];
    }
    *slope_ = slope;
  }

  // Far below any gain that could matter, and far above where floats underflow.
  static constexpr float kTiny = 1e-20F;

  const Regressors& other_;
  const Vec* is_free_;
  LineState line_;
  Index vectors_;
  Vec* products_;
  Vec* squares_;
  float* total_;
  Vec* spread_;
  Vec* gradient_;
  Vec* direction_;
  Vec* step_;
  float* cost_;   // twice the line's share of the objective at its old mean, less its variances'
  float* slope_;  // along the direction
  float* gain_;   // twice what the steps so far would take off the objective
  float* uncertainty_;  // what the variances add to the squared error
};

}  // namespace qb::completion
