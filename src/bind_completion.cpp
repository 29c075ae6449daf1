#include "bind_factors.h"
#include "bind_job.h"
#include "bind_observations.h"
#include "models/completion/fit.h"
#include "models/completion/gibbs.h"
#include "models/completion/projection.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

completion::Settings settings(const List& model) {
  return {{magnitude(model, "alpha"),
           noise(model),
           {field<bool>(model, "uneven_rows"), field<bool>(model, "uneven_cols")}},
          {field<bool>(model, "offsets"), inverse_gamma(sublist(model, "component_prior")),
           inverse_gamma(sublist(model, "offset_prior")),
           inverse_gamma(sublist(model, "relevance_prior")), field<double>(model, "level_variance"),
           field<double>(sublist(model, "offset_prior"), "level")},
          field<double>(model, "detection"),
          whole(model, "first_axis", 0, 1),
          field<bool>(model, "cheap")};
}

Vector prior_weights(const List& spec, const char* name, Index lines) {
  return has(spec, name) ? column_vector(spec, name, lines) : Vector();
}

std::optional<completion::WarmStart> warm_start(const List& spec, const CellSource& cells) {
  if (!has(spec, "warm_start")) return std::nullopt;
  const List start = sublist(spec, "warm_start");
  const Factors factors = borrow_factors(start);
  const auto& [rows, cols] = factors.sides;
  require(rows.size == cells.rows && cols.size == cells.cols, "factors");
  require((rows.offsets != nullptr) == field<bool>(spec, "offsets"), "offsets");
  require(!factors.diagonal || factors.rank <= 1, "covariance");
  return completion::WarmStart{factors,
                               {doubles(matrix_mode(start, 0), "weights", rows.size),
                                doubles(matrix_mode(start, 1), "weights", cols.size)},
                               magnitude(start, "variance")};
}

completion::Problem problem(const List& data, const List& spec) {
  using Use = completion::PatternUse;
  const CellSource cells = cell_source(data);
  return {
      cells,
      settings(spec),
      choice<Use>(
          spec, "pattern",
          {{"never", Use::never}, {"always", Use::always}, {"if_structured", Use::if_structured}}),
      {matrix(spec, "row_covariates", cells.rows), matrix(spec, "col_covariates", cells.cols)},
      {prior_weights(spec, "row_prior_weights", cells.rows),
       prior_weights(spec, "col_prior_weights", cells.cols)},
      {whole(spec, "start_rank", 0), whole(spec, "search_ceiling", 0),
       field<bool>(spec, "fixed_rank") ? std::optional<Index>(whole(spec, "ceiling", 0))
                                       : std::nullopt},
      whole(spec, "batches", 0),
      warm_start(spec, cells),
      response(spec, cells),
      sitting_tree(spec, data)};
}

class CompletionFitter : public Fitter {
 public:
  CompletionFitter(const List& data, const List& spec) : problem_(problem(data, spec)) {}

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    fit_ = std::make_unique<completion::Fit>(problem_, runtime);
    if (!resumed && problem_.start) fit_->optimiser.start_from(*problem_.start);
    if (!resumed && !problem_.start) fit_->optimiser.start();
    return fit_->search;
  }

  void set_alpha(double alpha) override {
    model().noise().set_alpha(alpha);
    fit_->optimiser.reopen();
  }

  List describe_optimum() override {
    Kept kept = allocate_output(1, true);
    completion::write(model(), 0, Take::moments(), kept.output);
    kept.list["noise_shape"] = model().noise().shared().posterior().shape;
    kept.list["searched"] = fit_->search.complete();
    return kept.list;
  }

  Draws prepare_draws(const List& plan, const SampleOptions& options) override {
    Rcpp::NumericMatrix sigmas = zeros(options.kept, options.chains);
    if (has(plan, "relaxation")) {
      const auto correlation = field<double>(plan, "relaxation");
      require(std::abs(correlation) < 1, "relaxation");
      model().over_relax(correlation);
    }
    completion::add_spare_components(model(), whole(plan, "columns", 0));
    Kept kept = allocate_output(options.chains * options.kept, false);
    kept.output.first_draw = options.first_chain * options.kept;
    const CellList watched =
        cell_list(sublist(plan, "watched"), problem_.cells.rows, problem_.cells.cols);
    kept.list["sigma"] = sigmas;
    return {kept.list, [this, watched, output = kept.output, sigma = sigmas.begin()] {
              return std::make_unique<completion::Gibbs>(model(), watched, output, sigma);
            }};
  }

 private:
  // The arrays that R keeps, and the core's view of them.
  struct Kept {
    List list;
    completion::Output output;
  };

  completion::Model& model() const { return fit_->optimiser.model(); }

  Kept allocate_output(Index draws, bool variational) const {
    const completion::Factorisation& factors = model().factors();
    const Index d = factors.dimension();
    const FactorOutput out =
        allocate_factors({{factors.mode(0).side.size() + 1, factors.mode(1).side.size() + 1},
                          factors.rank(),
                          draws,
                          factors.prior().offsets,
                          variational ? std::optional(packed_size(d)) : std::nullopt});
    Rcpp::NumericMatrix row_weights = zeros(1, factors.mode(0).side.size());
    Rcpp::NumericMatrix col_weights = zeros(1, factors.mode(1).side.size());
    Rcpp::NumericMatrix laws = zeros((factors.mode(0).covariates.count() + 2) * d, draws);
    const completion::LineNoise& noise = model().noise().lines(0);
    const List new_rows =
        List::create(Named("laws") = laws, Named("loadings") = to_r(fit_->loadings[1].view()),
                     Named("noise_shape") = noise.uneven() ? noise.shape() : 0);
    const KeptObservations more = allocate_observations(model().observations(), draws);
    return {List::create(Named("posterior") = out.list,
                         Named("weights") = List::create(row_weights, col_weights),
                         Named("new_rows") = new_rows, Named("observations") = more.list,
                         Named("repeats") = static_cast<double>(fit_->cells.repeats())),
            {out.arrays, {row_weights.begin(), col_weights.begin()}, laws.begin(), 0, more.output}};
  }

  completion::Problem problem_;
  std::unique_ptr<completion::Fit> fit_;
};

List project_rows(const List& data, const List& parent, const List& spec, const List& control) {
  const Runtime threads = runtime(control);
  const CellSource source = cell_source(data);
  const Cells cells(source, threads);
  const Factors factors = borrow_factors(parent);
  const Index rows = cells.along(0).rows;
  const bool offsets = factors.sides[1].offsets != nullptr;
  const Index cols = cells.along(0).cols;
  const Index d = factors.rank + (offsets ? 1 : 0);
  const Index packed = packed_size(d);
  require(factors.sides[1].size == cols, "factors");
  require(!factors.diagonal || d <= 1, "covariance");
  Table features = completion::line_features(cells, 0, Table(matrix(spec, "loadings", cols)),
                                             matrix(spec, "row_covariates", rows), threads);
  const double* laws = doubles(spec, "laws", (features.cols() + 1) * d * factors.draws);
  FactorOutput out =
      allocate_factors({{rows, 0},
                        factors.rank,
                        factors.draws,
                        offsets,
                        factors.sides[1].covariance ? std::optional(packed) : std::nullopt});
  const double shape = magnitude(spec, "noise_shape");
  require(std::isfinite(shape), "noise_shape");
  Rcpp::NumericMatrix weights = zeros(1, rows);
  const completion::Projection projection{
      factors,
      to_matrix(matrix(spec, "col_weights", 1, cols)).transpose(),
      prior_weights(spec, "row_prior_weights", rows),
      std::move(features),
      laws,
      doubles(spec, "weights", factors.draws),
      magnitude(spec, "alpha"),
      shape,
      static_cast<std::uint64_t>(field<int>(control, "seed"))};
  completion::Observations observations(cells, source, response(spec, source),
                                        sitting_tree(spec, data), threads);
  const KeptObservations more = allocate_observations(observations, factors.draws);
  completion::project(cells, projection, std::move(observations),
                      {out.arrays.sides[0], weights.begin(), more.output}, threads);
  return List::create(Named("rows") = matrix_mode(out.list, 0), Named("weights") = weights,
                      Named("observations") = more.list);
}

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_completion_job(const Rcpp::List& data, const Rcpp::List& model,
                        const Rcpp::List& control) {
  return qb::bind::new_job(std::make_unique<qb::bind::CompletionFitter>(data, model),
                           Rcpp::List::create(data, model), control);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_complete_project(const Rcpp::List& data, const Rcpp::List& parent,
                                const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::project_rows(data, parent, model, control);
}
