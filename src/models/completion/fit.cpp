#include "models/completion/fit.h"

namespace qb::completion {
namespace {

// Cheap sweeps stop sooner, and a sharper pattern makes up for that.
int pattern_passes(const Problem& problem) { return problem.settings.cheap ? 4 : 3; }

std::vector<LineFacts> line_facts(const Problem& problem, const Cells& cells,
                                  const std::array<Table, 2>& loadings, const Runtime& runtime) {
  std::vector<LineFacts> facts;
  for (const int axis : {0, 1}) {
    facts.push_back(
        {line_features(cells, axis, loadings[1 - axis], problem.covariates[axis], runtime),
         problem.prior_weights[axis]});
  }
  return facts;
}

}  // namespace

Fit::Fit(const Problem& problem, const Runtime& runtime)
    : cells(problem.cells, runtime),
      loadings(pattern_loadings(cells, problem.pattern, pattern_passes(problem), runtime)),
      optimiser(
          Model(cells, problem.settings, line_facts(problem, cells, loadings, runtime),
                Observations(cells, problem.cells, problem.response, problem.sittings, runtime),
                runtime),
          problem.ranks, problem.batches),
      search(optimiser, Variational::kSettled) {}

}  // namespace qb::completion
