#include "bind_observations.h"

#include "bind_target.h"

namespace qb::bind {
namespace {

// Each of `lines` is a matrix with a column for each line, or NULL to start at the mean.
Table line_values(const Rcpp::List& spec, const char* name, Index lines, const Vector& mean) {
  if (has(spec, name)) return Table(matrix(spec, name, mean.size(), lines).transposed());
  Table values(lines, mean.size());
  for (Index i = 0; i < lines; ++i) row_of(values, i) = mean;
  return values;
}

// `nuisance` is as Response::parameters() gives it.
completion::Thresholds thresholds(const Rcpp::List& spec, const CellSource& cells) {
  const Index gaps = whole(spec, "levels", 2, 100) - 2;
  for (Index e = 0; e < cells.list.count; ++e) {
    const double level = (cells.list.value[e] - cells.centre) / cells.scale;
    require(level >= 1 && level <= static_cast<double>(gaps + 2), "value");
  }
  const Vector nuisance = sized_vector(spec, "nuisance", gaps + 2);
  const Vector zero = Vector::Zero(1);
  return {
      {line_values(spec, "rows", cells.rows, zero), zero, nuisance[gaps], {zero, Vector::Ones(1)}},
      {line_values(spec, "cols", cells.cols, nuisance.head(gaps)), nuisance.head(gaps),
       nuisance[gaps + 1], normal_prior(sublist(spec, "prior"), gaps)}};
}

}  // namespace

CellSource cell_source(const Rcpp::List& data) {
  const Index rows = whole(data, "rows", 0);
  const Index cols = whole(data, "cols", 0);
  const CellList list = cell_list(data, rows, cols, true);
  return {list,
          rows,
          cols,
          field<double>(data, "centre"),
          magnitude(data, "scale"),
          doubles_or_null(data, "weights", list.count)};
}

std::optional<completion::Response> response(const Rcpp::List& model, const CellSource& cells) {
  if (!has(model, "response")) return std::nullopt;
  const Rcpp::List spec = sublist(model, "response");
  const std::shared_ptr<const Likelihood> likelihood = registered<Likelihood>(spec);
  if (has(spec, "levels")) {
    return completion::Response{likelihood, {}, {}, thresholds(spec, cells)};
  }
  return completion::Response{likelihood, sized_vector(spec, "nuisance", likelihood->unknowns()),
                              normal_prior(sublist(spec, "prior"), likelihood->unknowns()),
                              std::nullopt};
}

std::optional<completion::SittingTree> sitting_tree(const Rcpp::List& model,
                                                    const Rcpp::List& data) {
  if (!has(model, "sittings")) return std::nullopt;
  const Rcpp::List spec = sublist(model, "sittings");
  const Rcpp::List parents = sublist(spec, "parents");
  const Index levels = parents.size() + 1;
  const Index count = Rf_xlength(element(data, "value"));
  const std::int32_t* sizes = indices(element(spec, "sizes"), "sizes", levels, 1, INT_MAX);
  completion::SittingTree tree{{sizes, sizes + levels},
                               {},
                               doubles(data, "window", count),
                               inverse_gamma(sublist(spec, "prior")),
                               sized_vector(spec, "variances", levels)};
  for (Index l = 0; l + 1 < levels; ++l) {
    tree.parents.push_back(indices(parents[l], "parents", sizes[l], 1, sizes[l + 1]));
  }
  for (Index e = 0; e < count; ++e) {
    require(tree.windows[e] >= 1 && tree.windows[e] <= sizes[0], "window");
  }
  return tree;
}

KeptObservations allocate_response(const std::optional<completion::Response>& response,
                                   Index draws) {
  KeptObservations kept;
  if (!response) return kept;
  kept.output.parameters = kept.add("nuisance", response->parameters().size(), draws);
  for (int axis = 0; axis < 2 && response->thresholds; ++axis) {
    const Table& lines = response->thresholds->lines(axis).values();
    kept.output.lines[axis] =
        kept.add(axis == 0 ? "rows" : "cols", lines.cols() * draws, lines.rows() + 1);
  }
  return kept;
}

KeptObservations allocate_observations(const completion::Observations& observations, Index draws) {
  KeptObservations kept = allocate_response(observations.response(), draws);
  if (const auto& sittings = observations.sittings()) {
    Index windows = 0;
    for (const auto& level : sittings->levels()) windows += level.mean.size();
    kept.output.variances =
        kept.add("variances", static_cast<Index>(sittings->levels().size()), draws);
    kept.output.windows = kept.add("windows", 2, windows);
  }
  return kept;
}

}  // namespace qb::bind
