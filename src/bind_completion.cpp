#include "bind_factors.h"
#include "bind_path.h"
#include "models/completion/gibbs.h"
#include "models/completion/pattern.h"
#include "models/completion/projection.h"
#include "models/completion/variational.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

completion::Settings settings(const List& model) {
  return {field<double>(model, "alpha"),
          noise(model),
          field<bool>(model, "offsets"),
          {field<bool>(model, "uneven_rows"), field<bool>(model, "uneven_cols")},
          inverse_gamma(model["component_prior"]),
          inverse_gamma(model["offset_prior"]),
          inverse_gamma(model["relevance_prior"]),
          field<double>(model, "level_variance"),
          field<double>(model, "detection")};
}

Cells make_cells(const List& data, const Runtime& threads) {
  return {cell_list(data),
          field<int>(data, "rows"),
          field<int>(data, "cols"),
          field<double>(data, "centre"),
          field<double>(data, "scale"),
          threads};
}

// `pattern` is TRUE, FALSE, or NA to use a pattern that has structure.
std::array<Table, 2> loadings_for(const Cells& cells, const List& spec, const Runtime& threads) {
  const Rcpp::LogicalVector pattern = spec["pattern"];
  if (pattern[0] == FALSE) return {Table(cells.along(0).rows, 0), Table(cells.along(1).rows, 0)};
  return completion::pattern_loadings(cells, pattern[0] == NA_LOGICAL, threads);
}

Table features(const SparseView& cells, const Table& other_loadings,
               const Rcpp::NumericMatrix& supplied, const Runtime& threads) {
  return side_by_side(completion::pattern_features(cells, other_loadings, threads),
                      Table(view(supplied)));
}

Rcpp::NumericMatrix zeros(Index rows, Index cols) {
  Rcpp::NumericMatrix matrix = allocate(rows, cols);
  matrix.fill(0);
  return matrix;
}

// The arrays that R keeps, and the core's view of them.
struct Kept {
  List list;
  completion::Output output;
};

// A VB fit, which is also where the sampler starts.
struct Fitted {
  Fitted(const List& data, const List& spec, const List& control, const Progress& report)
      : threads(runtime(control)),
        cells(make_cells(data, threads)),
        loadings(loadings_for(cells, spec, threads)),
        model(cells, settings(spec),
              {features(cells.along(0), loadings[1], spec["row_covariates"], threads),
               features(cells.along(1), loadings[0], spec["col_covariates"], threads)},
              threads),
        vb(model, {field<int>(spec, "start_rank"), field<int>(spec, "ceiling"),
                   field<bool>(spec, "fixed_rank")}),
        result(optimise(vb, optimise_options(control), report)) {}

  Kept allocate_output(Index draws, bool variational) const {
    const Index d = model.dimension();
    const FactorOutput out =
        allocate_factors({{model.side(0).size() + 1, model.side(1).size() + 1},
                          model.rank(),
                          draws,
                          model.settings().offsets,
                          variational ? std::optional(packed_size(d)) : std::nullopt});
    Rcpp::NumericMatrix row_weights = zeros(1, model.side(0).size());
    Rcpp::NumericMatrix col_weights = zeros(1, model.side(1).size());
    Rcpp::NumericMatrix laws = allocate((model.covariates(0).count() + 2) * d, draws);
    const completion::LineNoise& noise = model.line_noise(0);
    const List new_rows =
        List::create(Named("laws") = laws, Named("loadings") = to_r(loadings[1].view()),
                     Named("noise_shape") = noise.uneven() ? noise.shape() : 0);
    return {List::create(Named("posterior") = out.list,
                         Named("weights") = List::create(row_weights, col_weights),
                         Named("new_rows") = new_rows,
                         Named("repeats") = static_cast<double>(cells.repeats())),
            {out.arrays, {row_weights.begin(), col_weights.begin()}, laws.begin()}};
  }

  Runtime threads;
  Cells cells;
  std::array<Table, 2> loadings;
  completion::Model model;
  completion::Variational vb;
  Optimised result;
};

List describe_vb(Fitted& fit) {
  Kept kept = fit.allocate_output(1, true);
  completion::write(fit.model, 0, nullptr, kept.output);
  kept.list["trace"] = to_r(fit.result.trace);
  kept.list["converged"] = fit.result.converged;
  kept.list["noise_shape"] = fit.model.noise().posterior().shape;
  return kept.list;
}

List complete_vb(const List& data, const List& spec, const List& control, const Progress& report) {
  Fitted fit(data, spec, control, report);
  return follow_path(
      spec, [&] { return describe_vb(fit); },
      [&](double alpha) {
        fit.model.set_alpha(alpha);
        fit.result = optimise(fit.vb, optimise_options(control), report);
      });
}

List complete_gibbs(const List& data, const List& spec, const List& control, const List& sampler,
                    const Progress& report) {
  Fitted start(data, spec, sampler["start_control"], [](Index) {});
  const List plan = field<Rcpp::Function>(sampler, "plan")(static_cast<int>(start.model.rank()));
  completion::add_spare_components(start.model, field<int>(plan, "columns"));
  const SampleOptions options = sample_options(control, field<int>(plan, "kept"));
  Kept kept = start.allocate_output(options.chains * options.kept, false);
  Rcpp::NumericMatrix sigma = allocate(options.kept, options.chains);
  const CellList watched = cell_list(sampler["watched"]);
  const ChainMaker make_chain = [&] {
    return std::make_unique<completion::Gibbs>(start.model, watched, kept.output, sigma.begin());
  };
  kept.list["trace"] = to_r(sample(make_chain, options, report));
  kept.list["sigma"] = sigma;
  return kept.list;
}

List project_rows(const List& data, const List& parent, const List& spec, const List& control) {
  const Runtime threads = runtime(control);
  const Cells cells = make_cells(data, threads);
  const Factors factors = borrow_factors(parent);
  const Index rows = cells.along(0).rows;
  const bool offsets = factors.sides[1].offsets != nullptr;
  const Index packed = packed_size(factors.rank + (offsets ? 1 : 0));
  FactorOutput out =
      allocate_factors({{rows, 0},
                        factors.rank,
                        factors.draws,
                        offsets,
                        factors.sides[1].covariance ? std::optional(packed) : std::nullopt});
  Rcpp::NumericMatrix weights = zeros(1, rows);
  const completion::Projection projection{
      factors,
      to_matrix(view(spec["col_weights"])).transpose(),
      features(cells.along(0), Table(view(spec["loadings"])), spec["row_covariates"], threads),
      REAL(spec["laws"]),
      REAL(spec["weights"]),
      field<double>(spec, "alpha"),
      field<double>(spec, "noise_shape"),
      static_cast<std::uint64_t>(field<int>(control, "seed"))};
  completion::project(cells, projection, out.arrays.sides[0], weights.begin(), threads);
  return List::create(Named("rows") = out.list["rows"], Named("weights") = weights);
}

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_complete_vb(const Rcpp::List& data, const Rcpp::List& model,
                           const Rcpp::List& control, const Rcpp::Function& report) {
  return qb::bind::complete_vb(data, model, control, qb::bind::progress(report));
}

// `sampler$plan(rank)` gives the columns and the draws to keep, once the start's rank is known.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_complete_gibbs(const Rcpp::List& data, const Rcpp::List& model,
                              const Rcpp::List& control, const Rcpp::List& sampler,
                              const Rcpp::Function& report) {
  return qb::bind::complete_gibbs(data, model, control, sampler, qb::bind::progress(report));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_complete_project(const Rcpp::List& data, const Rcpp::List& parent,
                                const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::project_rows(data, parent, model, control);
}
