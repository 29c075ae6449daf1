#include "models/table/equation.h"

#include "math/product.h"

namespace qb::table {
namespace {

// A tree's features beside the predictions, and how many of them are always the column's first.
constexpr Index kFeatures = kSlots - kMostTargets;
constexpr Index kSureForDraws = 6;
constexpr Index kSureForGuesses = 3;

// Trees with leaves of this weight follow the linear prediction unless a feature is clearly better.
constexpr double kCoarseLeaf = 10;

// The predictions' bins span so many of their standard deviations on each side.
constexpr double kBinnedSpread = 3;

// A tree's slopes are mended in so many predictors, if the donors suffice and the holes are not
// few.
constexpr Index kMendedSlopes = 10;
constexpr Index kDonorsForSlope = 10;
constexpr Index kFewHoles = 30;
constexpr double kMendingRidge = 0.1;  // rows

// Exponential, and never 0.
float bootstrap_weight(Stream& stream) {
  return -std::log(static_cast<float>(stream.uniform() * (1 - 1e-6)));
}

}  // namespace

Equation::Equation(const Plan& plan, const Filling& filling, Index j, Isa isa)
    : filling_(filling),
      column_(plan.columns[j]),
      codes_(plan.codes.col_range({j, j + 1}).data),
      isa_(isa),
      model_(filling, column_, isa) {}

double Equation::draw(Stream& stream, double* out) {
  if (column_.method == Method::normal) {
    const Prediction prediction = model_.draw(0, stream);
    for (Index h = 0; h < column_.holes(); ++h) {
      out[h] = prediction.values[column_.donors + h] + prediction.noise * stream.normal();
    }
    return prediction.noise;
  }
  const Node all = root(false, stream);
  Leaves leaves(column_, codes_, predictions_);
  Drawn drawn(column_);
  rules_.whole = column_.levels == 0 && !column_.predictors.empty() &&
                 kFewHoles * column_.holes() > column_.donors;
  tree_.grow(all, rules_, [&](const Node& leaf) { leaves.draw(leaf, stream, drawn); });
  if (rules_.whole) mend_slopes(drawn, stream);
  for (Index h = 0; h < column_.holes(); ++h) {
    out[h] = moved(column_, drawn.codes[h], drawn.errors[column_.donors + h], stream);
  }
  return predictions_[0].noise;
}

// A tree's errors are not orthogonal to the predictors, as a regression's are, and would bias one.
// So they are regressed on the strongest, under new bootstrap weights, and the holes move by that
// fit. Each moves in proportion to its leaf's spread, so that what is sure stays so.
void Equation::mend_slopes(Drawn& drawn, Stream& stream) const {
  const Index width = 1 + std::min({static_cast<Index>(column_.predictors.size()), kMendedSlopes,
                                    column_.donors / kDonorsForSlope});
  Table x(drawn.errors.size(), width);
  Table weighted(column_.donors, width + 1);
  for (Index k = 0; k < x.rows(); ++k) {
    const double* terms = filling_.terms().row(column_.rows[k]);
    x(k, 0) = 1;
    for (Index a = 1; a < width; ++a) x(k, a) = terms[column_.predictors[a - 1]];
    if (k >= column_.donors) continue;
    for (Index a = 0; a < width; ++a) weighted(k, a) = drawn.spreads[k] * x(k, a);
    weighted(k, width) = drawn.errors[k] * bootstrap_weight(stream);
  }
  Table sums(width, width + 1);
  multiply_add(x.view().row_range({0, column_.donors}).transposed(), weighted, sums, isa_);
  Matrix gram = to_matrix(sums.view().col_range({0, width}));
  gram.diagonal().array() +=
      1e-9 + kMendingRidge * sums(0, 0) / static_cast<double>(column_.donors);
  const Vector slopes = solve_positive(gram, to_matrix(sums.view().col_range({width, width + 1})));
  for (Index k = column_.donors; k < x.rows(); ++k) {
    drawn.errors[k] += drawn.spreads[k] * row_of(x, k).dot(slopes);
  }
}

void Equation::guess(Stream& stream, double share, double* out) {
  const Node all = root(true, stream);
  const Leaves leaves(column_, codes_, predictions_);
  tree_.grow(all, rules_, [&](const Node& leaf) { leaves.guess(leaf, share, out); });
}

Node Equation::root(bool for_guesses, Stream& stream) {
  predictions_.clear();
  for (Index t = 0; t < column_.targets; ++t) predictions_.push_back(model_.draw(t, stream));
  const std::vector<Index> features = some_features(for_guesses, stream);
  const auto count = static_cast<Index>(features.size());
  rules_.slots = column_.targets + count;
  rules_.favoured = column_.leaf_weight < kCoarseLeaf ? rules_.slots : column_.targets;
  rules_.leaf_weight = column_.leaf_weight;
  rules_.pooled = column_.targets > 1;
  rules_.random = for_guesses;
  rules_.whole = false;
  cases_.resize(column_.rows.size());
  for (std::int32_t k = 0; k < static_cast<std::int32_t>(cases_.size()); ++k) {
    const std::uint8_t* bins = filling_.bins(column_.rows[k]);
    cases_[k].place = k;
    for (Index f = 0; f < count; ++f) cases_[k].bins[column_.targets + f] = bins[features[f]];
  }
  set_predicted_bins();
  set_targets(for_guesses, stream);
  Case* holes = cases_.data() + column_.donors;
  return {{cases_.data(), holes},
          {holes, holes + column_.holes()},
          static_cast<std::uint64_t>(stream.below(Index{1} << 30))};
}

// Those that come early in the column's list are the likelier.
std::vector<Index> Equation::some_features(bool for_guesses, Stream& stream) const {
  std::vector<Index> features = column_.features;
  const auto count = static_cast<Index>(features.size());
  if (count <= kFeatures) return features;
  for (Index f = for_guesses ? kSureForGuesses : kSureForDraws; f < kFeatures; ++f) {
    const Index ahead = std::min(stream.below(count - f), stream.below(count - f));
    std::rotate(features.begin() + f, features.begin() + f + ahead,
                features.begin() + f + ahead + 1);
  }
  features.resize(kFeatures);
  return features;
}

void Equation::set_predicted_bins() {
  for (Index t = 0; t < column_.targets; ++t) {
    const Vector& values = predictions_[t].values;
    const double mean = values.head(column_.donors).mean();
    const double sd = std::sqrt((values.head(column_.donors).array() - mean).square().mean());
    const double scale = kBins / (2 * kBinnedSpread * sd + 1e-9);
    for (Case& each : cases_) {
      const double bin = kBins / 2.0 + (values[each.place] - mean) * scale;
      each.bins[t] = static_cast<std::uint8_t>(std::clamp(bin, 0.0, kBins - 1.0));
    }
  }
}

// With one target, a tree also looks for where the linear model errs, and where it errs widely.
void Equation::set_targets(bool for_guesses, Stream& stream) {
  for (Index k = 0; k < column_.donors; ++k) {
    const double* terms = filling_.terms().row(column_.rows[k]) + column_.terms.begin;
    Case& donor = cases_[k];
    donor.weight = bootstrap_weight(stream);
    donor.targets = {};
    for (Index t = 0; t < column_.targets; ++t) donor.targets[t] = static_cast<float>(terms[t]);
    if (column_.targets > 1) continue;
    const auto residual = static_cast<float>(terms[0] - predictions_[0].values[k]);
    donor.targets[1] = residual;
    if (!for_guesses) donor.targets[2] = std::abs(residual);
  }
}

}  // namespace qb::table
