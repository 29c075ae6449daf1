// A completion problem as R states it, and the model and optimiser that are built from it.
#pragma once

#include <optional>

#include "models/completion/pattern.h"
#include "models/completion/variational.h"

namespace qb::completion {

// It borrows the caller's arrays.
struct Problem {
  CellSource cells;
  Settings settings;
  PatternUse pattern;
  std::vector<MatrixView> covariates;
  std::vector<Vector> prior_weights;
  RankOptions ranks;
  Index batches;  // 1 for VB
  std::optional<WarmStart> start;
  std::optional<Response> response;  // none for Gaussian noise
  std::optional<SittingTree> sittings;
};

struct Fit {
  Fit(const Problem& problem, const Runtime& runtime);

  Cells cells;
  std::array<Table, 2> loadings;
  Variational optimiser;  // not yet started
  RankSearch search;
};

}  // namespace qb::completion
