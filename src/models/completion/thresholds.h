// Ordered levels. A cell takes the level between the two thresholds that bracket its predictor plus
// logistic noise. Each column has its own gaps between thresholds, which are centred on 0, and each
// row stretches them by its own spread: some people use the extreme levels more than others.
#pragma once

#include "models/completion/deviations.h"
#include "models/completion/predictors.h"

namespace qb::completion {

// Gives terms their values, slopes and curvatures.
using Evaluate = std::function<void(Terms&)>;

// `logit` below evaluates the logistic loss, and runtimes merge sums over the rows.
class Thresholds {
 public:
  // Both hold logarithms, and the spreads have a mean of 0.
  Thresholds(Deviations spreads, Deviations gaps);

  const Deviations& lines(int axis) const { return axis == 0 ? spreads_ : gaps_; }

  // For the `terms` of some rows' cells, whose responses count the levels from 1.
  void evaluate(const Predictors& at, Range rows, const Evaluate& logit, Terms& terms,
                Isa isa) const;

  // A step of Newton's method. New rows learn their spreads, and nothing that is `shared`.
  void learn(const Predictors& at, const Evaluate& logit, double alpha, bool shared,
             const Runtime& runtime);

  // Metropolis steps on the same.
  void draw(const Predictors& at, const Evaluate& logit, double alpha, bool shared,
            const Take& take, const Runtime& runtime);

  double objective() const { return spreads_.objective() + gaps_.objective(); }

  void archive(Archive& archive);

 private:
  // A level's loss has three parts: from lying above its lower threshold, from lying below its
  // upper one, and from the width between them.
  struct Bracket {
    Terms lower;
    Terms upper;
    Terms width;
  };

  Index levels() const { return gaps_.mean().size() + 2; }
  void place_cuts();
  Bracket bracket(const Predictors& at, Range rows, const Evaluate& logit, Isa isa) const;
  void add_slopes(const Predictors& at, Range rows, Bracket&& parts, Table& row_sums,
                  Table& cut_sums) const;
  Table gap_sums(const Table& cut_sums, const Runtime& runtime) const;
  Vector line_losses(const Predictors& at, int axis, const Evaluate& logit,
                     const Runtime& runtime) const;
  void draw_lines(const Predictors& at, int axis, const Evaluate& logit, double alpha,
                  Stream& stream, const Runtime& runtime);
  void draw_shift(const Predictors& at, const Evaluate& logit, double alpha, Stream& stream,
                  const Runtime& runtime);

  Deviations spreads_;
  Deviations gaps_;
  Table cuts_;  // each column's thresholds, with a 0 at either end in place of an infinite one
};

}  // namespace qb::completion
