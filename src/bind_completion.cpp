#include "bind_factors.h"
#include "bind_job.h"
#include "models/completion/fit.h"
#include "models/completion/gibbs.h"
#include "models/completion/projection.h"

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
          field<double>(model, "detection"),
          field<int>(model, "first_axis")};
}

CellSource cell_source(const List& data) {
  return {cell_list(data), field<int>(data, "rows"), field<int>(data, "cols"),
          field<double>(data, "centre"), field<double>(data, "scale")};
}

std::optional<completion::WarmStart> warm_start(SEXP given) {
  if (Rf_isNull(given)) return std::nullopt;
  const List start = given;
  const auto weights = [&](const char* side) { return REAL(field<List>(start, side)["weights"]); };
  return completion::WarmStart{
      borrow_factors(start), {weights("rows"), weights("cols")}, field<double>(start, "variance")};
}

// R gives the pattern's use by its place in the enum.
completion::Problem problem(const List& data, const List& spec) {
  return {cell_source(data),
          settings(spec),
          static_cast<completion::PatternUse>(field<int>(spec, "pattern")),
          {view(spec["row_covariates"]), view(spec["col_covariates"])},
          {field<int>(spec, "start_rank"), field<int>(spec, "ceiling"),
           field<bool>(spec, "fixed_rank")},
          field<int>(spec, "batches"),
          warm_start(spec["warm_start"])};
}

class CompletionFitter : public Fitter {
 public:
  CompletionFitter(const List& data, const List& spec) : problem_(problem(data, spec)) {}

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    fit_ = std::make_unique<completion::Fit>(problem_, runtime);
    if (!resumed && problem_.start) fit_->optimiser->start_from(*problem_.start);
    if (!resumed && !problem_.start) fit_->optimiser->start();
    return *fit_->optimiser;
  }

  void set_alpha(double alpha) override { fit_->model.set_alpha(alpha); }

  List describe_optimum() override {
    Kept kept = allocate_output(1, true);
    completion::write(fit_->model, 0, nullptr, kept.output);
    kept.list["noise_shape"] = fit_->model.noise().posterior().shape;
    return kept.list;
  }

  Draws prepare_draws(const List& plan, const SampleOptions& options, double* sigma) override {
    completion::add_spare_components(fit_->model, field<int>(plan, "columns"));
    Kept kept = allocate_output(options.chains * options.kept, false);
    kept.output.first_draw = options.first_chain * options.kept;
    return {kept.list, [this, watched = cell_list(plan["watched"]), output = kept.output, sigma] {
              return std::make_unique<completion::Gibbs>(fit_->model, watched, output, sigma);
            }};
  }

 private:
  // The arrays that R keeps, and the core's view of them.
  struct Kept {
    List list;
    completion::Output output;
  };

  Kept allocate_output(Index draws, bool variational) const {
    const completion::Model& model = fit_->model;
    const Index d = model.dimension();
    const FactorOutput out =
        allocate_factors({{model.side(0).size() + 1, model.side(1).size() + 1},
                          model.rank(),
                          draws,
                          model.settings().offsets,
                          variational ? std::optional(packed_size(d)) : std::nullopt});
    Rcpp::NumericMatrix row_weights = zeros(1, model.side(0).size());
    Rcpp::NumericMatrix col_weights = zeros(1, model.side(1).size());
    Rcpp::NumericMatrix laws = zeros((model.covariates(0).count() + 2) * d, draws);
    const completion::LineNoise& noise = model.line_noise(0);
    const List new_rows =
        List::create(Named("laws") = laws, Named("loadings") = to_r(fit_->loadings[1].view()),
                     Named("noise_shape") = noise.uneven() ? noise.shape() : 0);
    return {List::create(Named("posterior") = out.list,
                         Named("weights") = List::create(row_weights, col_weights),
                         Named("new_rows") = new_rows,
                         Named("repeats") = static_cast<double>(fit_->cells.repeats())),
            {out.arrays, {row_weights.begin(), col_weights.begin()}, laws.begin(), 0}};
  }

  completion::Problem problem_;
  std::unique_ptr<completion::Fit> fit_;
};

List project_rows(const List& data, const List& parent, const List& spec, const List& control) {
  const Runtime threads = runtime(control);
  const Cells cells(cell_source(data), threads);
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
      completion::line_features(cells, 0, Table(view(spec["loadings"])),
                                view(spec["row_covariates"]), threads),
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
