#include "models/table/leaf.h"

#include <algorithm>
#include <limits>

namespace qb::table {
namespace {

// The nearest donors of this total weight share a hole.
constexpr double kNeighbours = 8;

// A larger leaf offers each hole so many of its donors.
constexpr Index kMostOffers = 64;

// Ties are looked for only among so few donors.
constexpr Index kSmallLeaf = 16;

// The prior of a leaf's slope is normal round 1, with this precision.
constexpr double kSlopePrecision = 4;

// A value with this share of its column, such as 0 among amounts, is a kind of its own.
constexpr double kAtom = 0.1;

}  // namespace

Leaves::Line Leaves::line(const Cases& donors) const {
  Line mean{};
  for (const Case& donor : donors) {
    mean.weight += donor.weight;
    mean.prediction += donor.weight * predicted(donor);
    mean.code += donor.weight * code(donor);
  }
  mean.prediction /= mean.weight;
  mean.code /= mean.weight;
  double xx = 0;
  double xy = 0;
  double yy = 0;
  for (const Case& donor : donors) {
    const double x = predicted(donor) - mean.prediction;
    const double y = code(donor) - mean.code;
    xx += donor.weight * x * x;
    xy += donor.weight * x * y;
    yy += donor.weight * y * y;
  }
  if (donors.size() < 3 || xx < 1e-20) return mean;
  const double noise = std::max(yy - xy * xy / xx, 0.0) / static_cast<double>(donors.size() - 2);
  const double prior = kSlopePrecision * noise;
  mean.slope = std::clamp((xy + prior) / (xx + prior), 0.0, 2.0);
  return mean;
}

void Leaves::draw(const Node& leaf, Stream& stream, Drawn& out) {
  const Line fit = column_.levels == 0 ? line(leaf.donors) : Line{};
  double squares = 0;
  for (const Case& donor : leaf.donors) {
    if (column_.levels > 0) break;
    const double error = code(donor) - fit.code - fit.slope * (predicted(donor) - fit.prediction);
    out.errors[donor.place] = error / std::max(1 - donor.weight / fit.weight, 0.25);
    squares += std::pow(out.errors[donor.place], 2);
  }
  const double spread = std::sqrt(squares / static_cast<double>(leaf.donors.size()));
  for (const Case& donor : leaf.donors) out.spreads[donor.place] = spread;
  for (const Case& hole : leaf.holes) {
    const Case& donor = near_donor(leaf.donors, hole, stream);
    out.codes[hole.place - column_.donors] = code(donor);
    const double distance = predicted(hole) - predicted(donor);
    out.errors[hole.place] = recurs(donor, leaf.donors) ? 0 : fit.slope * distance;
    out.spreads[hole.place] = spread;
  }
}

// A value that another donor of a small leaf has too is probably a setting, and not a measurement.
bool Leaves::recurs(const Case& donor, const Cases& donors) const {
  return donors.size() <= kSmallLeaf &&
         std::any_of(donors.begin(), donors.end(), [&](const Case& other) {
           return &other != &donor && code(other) == code(donor);
         });
}

// The offers start at a random place, which settles ties.
const Case& Leaves::near_donor(const Cases& donors, const Case& hole, Stream& stream) {
  const Index count = donors.size();
  const Index start = stream.below(count);
  double weight = 0;
  distances_.clear();
  for (Index k = 0; k < std::min(count, kMostOffers); ++k) {
    const Index place = count > kMostOffers ? stream.below(count) : start + k;
    const Case& donor = donors.first[place < count ? place : place - count];
    double distance = 0;
    for (const Prediction& prediction : predictions_) {
      distance += std::pow(prediction.values[donor.place] - prediction.values[hole.place], 2);
    }
    distances_.emplace_back(distance, &donor);
    weight += donor.weight;
  }
  double rest = stream.uniform() * std::min(weight, kNeighbours);
  for (std::size_t left = distances_.size();; --left) {
    const auto nearest = std::min_element(distances_.begin(), distances_.end(),
                                          [](auto& a, auto& b) { return a.first < b.first; });
    rest -= nearest->second->weight;
    if (rest <= 0 || left == 1) return *nearest->second;
    nearest->first = std::numeric_limits<double>::infinity();
  }
}

// A value that no other row has moves freely. One that rows share moves among the column's ranks,
// which keeps the share of every value, and so its rounding and its heaps.
double moved(const Column& column, double code, double shift, Stream& stream) {
  if (std::abs(shift) < 1e-9) return code;
  const std::vector<double>& sorted = column.sorted;
  const auto copies = [&](double value) {
    const auto [first, last] = std::equal_range(sorted.begin(), sorted.end(), value);
    return Range{first - sorted.begin(), last - sorted.begin()};
  };
  const auto count = static_cast<double>(column.donors);
  const auto atom = static_cast<Index>(std::max(kAtom * count, 3.0));
  const Range own = copies(code);
  if (own.size() >= atom) return code;
  double other = code + shift;
  if (own.size() > 1) {
    const Index reach = own.size() + static_cast<Index>(std::sqrt(count)) / 2;
    const Index low = std::max<Index>(own.begin - reach, 0);
    const Index high = std::min(own.end + reach, column.donors) - 1;
    const double density = static_cast<double>(high - low) / (sorted[high] - sorted[low] + 1e-12);
    const double rank = static_cast<double>(own.begin) +
                        stream.uniform() * static_cast<double>(own.size()) + shift * density;
    other = sorted[static_cast<Index>(std::clamp(rank, 0.0, count - 1))];
  }
  const double inside = std::clamp(other, sorted.front(), sorted.back());
  return inside != code + shift && copies(inside).size() >= atom ? code : other;
}

void Leaves::guess(const Node& leaf, double share, double* out) const {
  if (column_.levels == 0) {
    const Line fit = line(leaf.donors);
    for (const Case& hole : leaf.holes) {
      out[hole.place - column_.donors] +=
          share * (fit.code + fit.slope * (predicted(hole) - fit.prediction));
    }
    return;
  }
  Vector chances = Vector::Zero(column_.levels);
  for (const Case& donor : leaf.donors)
    chances[static_cast<Index>(code(donor)) - 1] += donor.weight;
  chances *= share / chances.sum();
  for (const Case& hole : leaf.holes) {
    Eigen::Map<Vector>(out + (hole.place - column_.donors) * column_.levels, column_.levels) +=
        chances;
  }
}

}  // namespace qb::table
