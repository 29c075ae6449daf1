#include "models/ordered/neighbours.h"

namespace qb::ordered {
namespace {

// Of a site's variance. Rounding errors are far below it.
constexpr double kJitter = 1e-12;

// Takes `count` rows of `stride` numbers, weighted by their entries at `pivot`, from the next row.
struct Eliminate {
  template <Index W>
  QB_INLINE static void run(double* rows, Index count, Index stride, Index pivot) {
    using Lanes = Simd<W>;
    for (Index j = 0; j < stride; j += W) {
      typename Lanes::Vec rest = *Lanes::at(rows + count * stride + j);
      for (Index k = 0; k < count; ++k) {
        rest -= rows[k * stride + pivot] * *Lanes::at(rows + k * stride + j);
      }
      *Lanes::at(rows + count * stride + j) = rest;
    }
  }
};

// A Cholesky factorisation that pivots towards the target.
class Chooser {
 public:
  Chooser(Sources sources, const Kernel& kernel, double least_gain, Isa isa)
      : sources_(sources), kernel_(kernel), least_gain_(least_gain), isa_(isa) {}

  void choose(const Site& target, Index place, Conditionals& out, Index k) {
    gather(target, place);
    const double variance = kernel_({0, 0}) * (1 + kJitter);
    double left = variance + target.noise * kernel_.nugget();
    rows_.resize(out.width * stride_);
    Index taken = 0;
    for (; taken < out.width; ++taken) {
      const Index best = most_telling(least_gain_ * (left + kernel_.nugget()));
      if (best < 0) break;
      left -= std::pow(take(best, taken), 2);
      out.places[k * out.width + taken] = places_[best];
    }
    out.counts[k] = static_cast<std::int32_t>(taken);
    out.variances[k] = std::max(left, kJitter * variance);
    double* slopes = out.slopes.data() + k * out.width;
    for (Index a = taken - 1; a >= 0; --a) {
      double rest = explained_[a];
      for (Index b = a + 1; b < taken; ++b) rest -= rows_[a * stride_ + pivots_[b]] * slopes[b];
      slopes[a] = rest / rows_[a * stride_ + pivots_[a]];
    }
  }

 private:
  void gather(const Site& target, Index place) {
    places_.clear();
    sites_.clear();
    if (sources_.all != nullptr) add(*sources_.all, target, sources_.all->size(), 0);
    if (sources_.earlier != nullptr) {
      add(*sources_.earlier, target, place, sources_.all != nullptr ? sources_.all->size() : 0);
    }
    stride_ = (static_cast<Index>(sites_.size()) + kMaxLanes - 1) / kMaxLanes * kMaxLanes;
    ties_.clear();
    own_.clear();
    for (const Site& site : sites_) {
      ties_.push_back(kernel_(lag_between(site, target)));
      own_.push_back(kernel_({0, 0}) * (1 + kJitter) + site.noise * kernel_.nugget());
    }
  }

  void add(const Sheets& sheets, const Site& target, Index before, Index first_place) {
    found_.clear();
    if (sources_.among != nullptr) {
      const auto first = sources_.among->places.begin() + before * sources_.among->width;
      found_.assign(first, first + sources_.among->counts[before]);
    } else {
      sheets.add_candidates(target, before, kernel_.axes(), found_);
      std::sort(found_.begin(), found_.end());
      found_.erase(std::unique(found_.begin(), found_.end()), found_.end());
    }
    for (const std::int32_t place : found_) {
      sites_.push_back(sheets[place]);
      places_.push_back(static_cast<std::int32_t>(first_place + place));
    }
  }

  Index most_telling(double least) const {
    const double floor = kJitter * kernel_({0, 0}) / 2;
    Index best = -1;
    for (Index j = 0; j < static_cast<Index>(own_.size()); ++j) {
      if (own_[j] <= floor || ties_[j] * ties_[j] <= least * own_[j]) continue;
      // Rounding must not settle a tie.
      least = ties_[j] * ties_[j] / own_[j] * (1 + 1e-6);
      best = j;
    }
    return best;
  }

  // Returns the target's covariance with what is new in the site.
  double take(Index best, Index taken) {
    double* row = rows_.data() + taken * stride_;
    const auto count = static_cast<Index>(sites_.size());
    for (Index j = 0; j < count; ++j) row[j] = kernel_(lag_between(sites_[j], sites_[best]));
    std::fill(row + count, row + stride_, 0.0);
    dispatch<Eliminate>(isa_, rows_.data(), taken, stride_, best);
    const double scale = 1 / std::sqrt(own_[best]);
    const double explained = ties_[best] * scale;
    row[best] = own_[best];
    for (Index j = 0; j < count; ++j) {
      row[j] *= scale;
      own_[j] -= row[j] * row[j];
      ties_[j] -= row[j] * explained;
    }
    own_[best] = 0;
    pivots_[taken] = best;
    return explained_[taken] = explained;
  }

  Sources sources_;
  const Kernel& kernel_;
  double least_gain_;
  Isa isa_;
  std::vector<std::int32_t> found_, places_;
  std::vector<Site> sites_;
  // Given the neighbours so far: each candidate's covariance with the target, and its variance.
  std::vector<double> ties_, own_;
  std::vector<double> rows_;
  Index stride_ = 0;
  std::array<Index, kMostNeighbours> pivots_{};
  std::array<double, kMostNeighbours> explained_{};
};

}  // namespace

Conditionals conditionals(const Sheets& targets, const std::vector<Index>& chosen, Sources sources,
                          const Kernel& kernel, Index most, double least_gain,
                          const Runtime& runtime) {
  Conditionals out(static_cast<Index>(chosen.size()), most);
  runtime.for_each(split_evenly(out.size(), 200 * (most + 1)), [&](Range range) {
    Chooser chooser(sources, kernel, least_gain, runtime.isa());
    for (Index k = range.begin; k < range.end; ++k) {
      chooser.choose(targets[chosen[k]], chosen[k], out, k);
    }
  });
  return out;
}

Conditionals whitening(const Sheets& sheets, const Kernel& kernel, Index most,
                       const Runtime& runtime, const Conditionals* among) {
  constexpr double kLeastGain = 3e-4;
  return conditionals(sheets, some_places(sheets.size(), sheets.size()), {nullptr, &sheets, among},
                      kernel, most, among != nullptr ? 0 : kLeastGain, runtime);
}

std::vector<Index> some_places(Index count, Index most) {
  constexpr double kGolden = 0.6180339887498949;
  std::vector<Index> places(std::min(count, most));
  const double step = static_cast<double>(count) / static_cast<double>(places.size());
  for (std::size_t k = 0; k < places.size(); ++k) {
    const auto turn = static_cast<double>(k);
    places[k] = static_cast<Index>(turn * step + std::fmod(turn * kGolden, 1.0) * (step - 1));
  }
  return places;
}

}  // namespace qb::ordered
