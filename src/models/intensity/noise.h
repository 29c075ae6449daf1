// Noise whose variance grows with a cell's mean M, as `linear` M + `quadratic` M^2: Poisson (1, 0),
// negative binomial (1, 1 / size) and exponential (0, 1), which is Itakura-Saito.
//
// Each is treated as a Poisson count that has the weight w = M / variance.
#pragma once

#include "inference/archive.h"
#include "math/elementary.h"

namespace qb::intensity {

// A run of cells. Each array may be read and written up to the next whole vector.
struct CellRun {
  Index count;
  const double* values;
  double* geometric;  // g: the product of the factors' geometric means, in place of M
  double* means;      // M; unused for Poisson noise
};

struct Misfit {
  double loss = 0;
  double slope = 0;  // of the loss in `quadratic`
  double curvature = 0;
  double pearson = 0;  // over the cells that are not 0, of which there are so many
  double nonzeros = 0;

  Misfit operator*(double cells) const { return {loss * cells, slope * cells, curvature * cells}; }

  Misfit& operator+=(const Misfit& other) {
    loss += other.loss;
    slope += other.slope;
    curvature += other.curvature;
    pearson += other.pearson;
    nonzeros += other.nonzeros;
    return *this;
  }
};

// Of a count of 0.
inline Misfit misfit_of_zero(double mean, double quadratic) {
  if (quadratic == 0) return {mean};
  const double loss = std::log1p(quadratic * mean) / quadratic;
  const double weighted = mean / (1 + quadratic * mean);
  return {loss, (weighted - loss) / quadratic, weighted * weighted / 2};
}

// The same for many counts, under the negative binomial.
template <Index W>
struct ZeroLanes {
  using S = Simd<W>;
  typename S::Vec logs{}, weighted{}, squares{};

  QB_INLINE void add(const typename S::Vec* mean, double quadratic) {
    typename S::Vec excess = 1.0 + quadratic * *mean;
    const typename S::Vec part = *mean / excess;
    Elementary<W>::log(&excess);
    logs += excess;
    weighted += part;
    squares += part * part;
  }

  QB_INLINE Misfit total(double quadratic) const {
    const double loss = S::sum(&logs) / quadratic;
    return {loss, (S::sum(&weighted) - loss) / quadratic, S::sum(&squares) / 2};
  }
};

struct Noise {
  // Keeps y / g finite in single precision, where no component reaches a cell.
  static constexpr double kLeastMean = 1e-25;

  double linear;
  double quadratic;
  bool learnt;

  // Then every weight is 1, and a zero need not be visited.
  bool is_poisson() const { return quadratic == 0; }
  double weight(double mean) const { return 1 / (linear + quadratic * mean); }

  // Overwrites g with w y / g, and M with w. `whitened` takes the root of w.
  void weigh(const CellRun& run, bool whitened, Isa isa) const;

  // Minus the log likelihood, less its terms in y alone, plus w y log(M / g) for the factors'
  // uncertainty. With `beyond_zeros`, as always under Poisson noise, it leaves out what the cells
  // would have if they were 0.
  Misfit misfit(const CellRun& run, bool beyond_zeros, Isa isa) const;

  // A step of Fisher scoring, if the size is learnt.
  void learn(const Misfit& misfit);

  void archive(Archive& archive) { archive("quadratic", quadratic); }
};

}  // namespace qb::intensity
