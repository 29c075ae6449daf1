#include "models/completion/fit.h"

#include "models/completion/stochastic.h"

namespace qb::completion {

Fit::Fit(const Problem& problem, const Runtime& runtime)
    : cells(problem.cells, runtime),
      loadings(pattern_loadings(cells, problem.pattern, runtime)),
      model(cells, problem.settings,
            {line_features(cells, 0, loadings[1], problem.covariates[0], runtime),
             line_features(cells, 1, loadings[0], problem.covariates[1], runtime)},
            runtime),
      optimiser(problem.batches > 1
                    ? std::make_unique<Stochastic>(model, problem.ranks, problem.batches)
                    : std::make_unique<Variational>(model, problem.ranks)) {}

}  // namespace qb::completion
