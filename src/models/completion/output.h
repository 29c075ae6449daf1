// Writes the model's state into the arrays that R keeps. Each side gains one last row: the prior,
// which stands for every row that has no observations.
#pragma once

#include "models/completion/model.h"
#include "models/factors.h"

namespace qb::completion {

// Pointers are null for what the observations lack.
struct ObservationOutput {
  double* parameters = nullptr;    // for each draw, Response::parameters()
  std::array<double*, 2> lines{};  // the thresholds' spreads and gaps, laid out as the factors are
  double* variances = nullptr;     // for each draw, that of each level of sittings
  double* windows = nullptr;       // two for each window, level after level: the mean and the mean
                                   // square of its total offset, averaged over the draws
};

void write(const Response& response, Index slot, Index draws, const ObservationOutput& out);
void write(const Observations& observations, Index slot, Index draws, const ObservationOutput& out);

struct Output {
  FactorArrays<double> factors;
  std::vector<double*> weights;  // each row's noise weight, averaged over the draws; starts at 0
  double* row_laws;  // for each draw and each coordinate: its coefficients on the rows' features,
                     // its intercept, then its prior precision
  Index first_draw;  // among those of all processes
  ObservationOutput observations;
};

// Writes moments, or draw number `slot`.
void write(Model& model, Index slot, const Take& take, const Output& out);

// The way back. Its total() is not set.
Side read_side(const Factors& factors, int axis, Index draw, Vector prior_weights = {});

void write_rows(const Table& moments, Range rows, Index rank, Index slot, Index draws,
                const FactorSide<double>& out);
void add_weights(const LineNoise& noise, Index size, Index draws, double* out);

}  // namespace qb::completion
