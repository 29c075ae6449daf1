// A completion problem as R states it, and the model and optimiser that are built from it.
#pragma once

#include <memory>
#include <optional>

#include "models/completion/pattern.h"
#include "models/completion/variational.h"

namespace qb::completion {

// It borrows the caller's arrays.
struct Problem {
  CellSource cells;
  Settings settings;
  PatternUse pattern;
  std::array<MatrixView, 2> covariates;
  RankOptions ranks;
  Index batches;  // 1 for VB
  std::optional<WarmStart> start;
};

struct Fit {
  Fit(const Problem& problem, const Runtime& runtime);

  Cells cells;
  std::array<Table, 2> loadings;
  Model model;
  std::unique_ptr<Variational> optimiser;  // not yet started
};

}  // namespace qb::completion
