#include "models/completion/thresholds.h"

#include "likelihoods/formula.h"

namespace qb::completion {
namespace {

// A threshold this far from the predictor adds no loss.
constexpr double kFarAway = 40;

// -log(1 - exp(-width))
struct WidthLoss {
  template <Index W>
  QB_INLINE void at(Lanes<W>& x) const {
    using Vec = typename Simd<W>::Vec;
    Vec outside = x.mean > 1e-9 ? -x.mean : Vec{} - 1e-9;
    Elementary<W>::exp(&outside);
    x.value = 1.0 / (1.0 - outside);
    x.slope = -outside * x.value;
    x.curvature = -x.slope * x.value;
    Elementary<W>::log(&x.value);
  }
};

}  // namespace

Thresholds::Thresholds(Deviations spreads, Deviations gaps)
    : spreads_(std::move(spreads)), gaps_(std::move(gaps)) {
  place_cuts();
}

void Thresholds::place_cuts() {
  cuts_.reshape(gaps_.values().rows(), levels() + 1);
  for (Index j = 0; j < cuts_.rows(); ++j) {
    auto cuts = row_of(cuts_, j).segment(1, levels() - 1);
    cuts[0] = 0;
    for (Index c = 1; c < cuts.size(); ++c) {
      cuts[c] = cuts[c - 1] + std::exp(gaps_.values()(j, c - 1));
    }
    cuts.array() -= cuts.mean();
  }
}

Thresholds::Bracket Thresholds::bracket(const Predictors& at, Range rows, const Evaluate& logit,
                                        Isa isa) const {
  const Range run = at.entries(rows);
  Bracket out{at.terms(rows, Vector()), at.terms(rows, Vector()), Terms(run.size(), Vector())};
  for (Index i = rows.begin; i < rows.end; ++i) {
    const double stretch = std::exp(spreads_.values()(i, 0));
    for (Index e = at.cells.start[i], k = e - run.begin; e < at.cells.start[i + 1]; ++e, ++k) {
      const auto level = static_cast<Index>(at.cells.value[e]);
      const double* cuts = cuts_.row(at.cells.index[e]) + level - 1;
      const auto place = [&](Terms& side, bool exists, double cut, double response) {
        side.response()[k] = response;
        side.mean()[k] = exists ? at.mean[e] - stretch * cut : (2 * response - 1) * kFarAway;
        side.variance()[k] *= static_cast<double>(exists);
        side.weight()[k] *= static_cast<double>(exists);
      };
      place(out.lower, level > 1, cuts[0], 1);
      place(out.upper, level < levels(), cuts[1], 0);
      out.width.mean()[k] =
          level > 1 && level < levels() ? stretch * (cuts[1] - cuts[0]) : kFarAway;
    }
  }
  logit(out.lower);
  logit(out.upper);
  apply_formula(WidthLoss{}, out.width, isa);
  return out;
}

void Thresholds::evaluate(const Predictors& at, Range rows, const Evaluate& logit, Terms& terms,
                          Isa isa) const {
  auto [lower, upper, width] = bracket(at, rows, logit, isa);
  for (Index k = 0; k < terms.count(); ++k) {
    terms.value()[k] = lower.value()[k] + upper.value()[k] + width.value()[k];
    terms.slope()[k] = lower.slope()[k] + upper.slope()[k];
    terms.curvature()[k] = lower.curvature()[k] + upper.curvature()[k];
  }
}

// A row sums the curvature and the slope in its log spread. A column sums three numbers for each
// cut: the slope in it, the curvature, and the curvature in the width above it.
void Thresholds::add_slopes(const Predictors& at, Range rows, Bracket&& parts, Table& row_sums,
                            Table& cut_sums) const {
  auto& [lower, upper, width] = parts;
  for (Index i = rows.begin, k = 0; i < rows.end; ++i) {
    const double stretch = std::exp(spreads_.values()(i, 0));
    for (Index e = at.cells.start[i]; e < at.cells.start[i + 1]; ++e, ++k) {
      const auto below = static_cast<Index>(at.cells.value[e]) - 1;
      const double* cuts = cuts_.row(at.cells.index[e]) + below;
      double* sums = cut_sums.row(at.cells.index[e]) + 3 * below;
      const double once = at.weight(e) * stretch;
      const double twice = once * stretch;
      const std::array<double, 5> terms{-once * (lower.slope()[k] + width.slope()[k]),
                                        twice * lower.curvature()[k], twice * width.curvature()[k],
                                        once * (width.slope()[k] - upper.slope()[k]),
                                        twice * upper.curvature()[k]};
      for (std::size_t t = 0; t < terms.size(); ++t) sums[t] += terms[t];
      row_sums(i, 0) += terms[1] * cuts[0] * cuts[0] + terms[4] * cuts[1] * cuts[1] +
                        terms[2] * (cuts[1] - cuts[0]) * (cuts[1] - cuts[0]);
      row_sums(i, 1) += terms[0] * cuts[0] + terms[3] * cuts[1];
    }
  }
}

// The chain rule from cuts to log gaps. Gap a lifts the cuts above it, and centring lowers all by
// its `share`. The curvature is Gauss-Newton's.
Table Thresholds::gap_sums(const Table& cut_sums, const Runtime& runtime) const {
  const Index d = levels() - 2;
  Table sums(cuts_.rows(), packed_size(d + 1));
  const auto share = [&](Index a) {
    return static_cast<double>(d - a) / static_cast<double>(d + 1);
  };
  runtime.for_each(split_evenly(sums.rows(), 16 * d * d + 1), [&](Range columns) {
    Vector slopes = Vector::Zero(d + 2);  // of the cuts from each one up
    Vector curvatures = Vector::Zero(d + 2);
    for (Index j = columns.begin; j < columns.end; ++j) {
      const double* cut = cut_sums.row(j) + 3;
      const auto gap = [&](Index a) { return cuts_(j, a + 2) - cuts_(j, a + 1); };
      for (Index c = d; c >= 0; --c) {
        slopes[c] = slopes[c + 1] + cut[3 * c];
        curvatures[c] = curvatures[c + 1] + cut[3 * c + 1];
      }
      for (Index a = 0; a < d; ++a) {
        sums(j, packed_size(d) + a) = gap(a) * (slopes[a + 1] - share(a) * slopes[0]);
        for (Index b = 0; b <= a; ++b) {
          sums(j, packed_size(a) + b) =
              gap(a) * gap(b) *
              ((1 - share(b)) * curvatures[a + 1] - share(a) * curvatures[b + 1] +
               share(a) * share(b) * curvatures[0] + (a == b ? cut[3 * a + 2] : 0));
        }
      }
    }
  });
  return sums;
}

void Thresholds::learn(const Predictors& at, const Evaluate& logit, double alpha, bool shared,
                       const Runtime& runtime) {
  // Each part has sums for every column, so parts are few.
  const Blocks parts = split_rows(at.cells, 4 * kTaskWork / (at.cells.entries() + 1) + 1);
  const Table zeros(cuts_.rows(), 3 * (levels() + 1));
  Table row_sums(at.cells.rows, packed_size(2));
  Table cut_sums = runtime.sum(parts, zeros, [&](Range rows) {
    Table part = zeros;
    for (const Range run : at.runs(rows)) {
      add_slopes(at, run, bracket(at, run, logit, runtime.isa()), row_sums, part);
    }
    return part;
  });
  spreads_.step(std::move(row_sums), alpha, shared, runtime);
  if (!shared) return;
  // The gaps take the step that the rows share, which would otherwise be made twice.
  spreads_.shift(-spreads_.mean());
  merge(cut_sums, runtime);
  gaps_.step(gap_sums(cut_sums, runtime), alpha, true, runtime.over(1));
  place_cuts();
}

void Thresholds::archive(Archive& archive) {
  spreads_.archive(archive.within("spreads"), 0);
  gaps_.archive(archive.within("gaps"), 1);
  place_cuts();
}

}  // namespace qb::completion
