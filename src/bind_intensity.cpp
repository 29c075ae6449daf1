#include "bind_cone.h"
#include "bind_factors.h"
#include "bind_job.h"
#include "models/intensity/blocks.h"
#include "models/intensity/gibbs.h"
#include "models/intensity/search.h"
#include "models/intensity/tighten.h"

namespace qb::bind {
namespace {

struct GivenPrior {
  Vector levels;
  Vector shapes;
};

// Indices from 1, as R has them.
template <class Number>
std::vector<Number> from_zero(const Rcpp::List& list, const char* name, Index count, Index most) {
  const std::int32_t* values = indices(element(list, name), name, count, 1, most);
  std::vector<Number> lowered(values, values + count);
  for (Number& value : lowered) --value;
  return lowered;
}

intensity::Batches first_batches(const Rcpp::List& spec, Index cols) {
  if (!has(spec, "batches")) return {Table(), 0, 0};
  const Rcpp::List batches = sublist(spec, "batches");
  return {Table(matrix(batches, "factors", kAnySize, cols)), whole(batches, "held", 0),
          field<double>(batches, "shape")};
}

class IntensityFitter : public Fitter {
 public:
  IntensityFitter(const Rcpp::List& data, const Rcpp::List& spec)
      : rows_(whole(data, "rows", 1)),
        cols_(whole(data, "cols", 1)),
        visited_(sublist(data, "values"), rows_, cols_),
        holes_(cell_list(sublist(data, "holes"), rows_, cols_)),
        sizes_{column_vector(data, "row_sizes", rows_), column_vector(data, "col_sizes", cols_)},
        noise_{field<double>(spec, "linear"), field<double>(spec, "quadratic"),
               field<bool>(spec, "learnt")},
        batches_(first_batches(spec, cols_)),
        skips_zeros_(field<bool>(data, "skips_zeros")),
        heavy_(from_zero<Index>(data, "heavy", Rf_xlength(element(data, "heavy")), cols_)),
        alpha_(magnitude(spec, "alpha")),
        known_{Table(), Table(matrix(spec, "known", cols_))},
        options_{whole(spec, "ceiling", known_[1].cols()),
                 field<bool>(spec, "fixed_rank"),
                 field<bool>(spec, "variational"),
                 magnitude(spec, "settled"),
                 has(spec, "brief"),
                 field<bool>(spec, "sharpens")},
        start_(start_factors(spec, rows_, cols_, {known_[1].cols() + 1, options_.ceiling + 1})),
        cone_(spec, {rows_, cols_}),
        is_read_(has(spec, "cone")) {
    require(std::is_sorted(heavy_.begin(), heavy_.end()), "heavy");
    if (batches_.any()) {
      batch_ = from_zero<int>(sublist(spec, "batches"), "of_row", rows_, batches_.factors().rows());
    }
    if (has(spec, "priors")) {
      for (const Rcpp::List prior : sublist(spec, "priors")) {
        priors_.push_back({column_vector(prior, "levels", options_.ceiling),
                           column_vector(prior, "shapes", options_.ceiling)});
      }
      require(options_.fixed && priors_.size() <= 2, "priors");
    }
  }

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    const auto cells = [&](const CellList& list) {
      return Cells({list, rows_, cols_, 0, 1}, runtime);
    };
    // Processes that share the rows must decide alike.
    const auto in_all = [&](Index count) { return runtime.merged(static_cast<double>(count)); };
    data_ = std::make_unique<intensity::Data>(
        intensity::Data{Cells(visited_.view(), runtime),
                        in_all(holes_.count) > 0 ? std::optional(cells(holes_)) : std::nullopt,
                        skips_zeros_,
                        heavy_,
                        batch_,
                        sizes_,
                        {runtime.merged(sizes_[0].sum()), sizes_[1].sum()},
                        runtime.allows_floats(10 * in_all(visited_.view().entries()))});
    model_ = std::make_unique<intensity::Model>(*data_, noise_, batches_, known_, alpha_, runtime);
    search_ = std::make_unique<intensity::Search>(*model_, options_);
    if (!resumed) begin();
    return *search_;
  }

  void set_alpha(double alpha) override { model_->set_alpha(alpha); }

  void finish_sums() override {
    if (!options_.variational) return;
    cone_.run(*model_);
    for (const int axis : {0, 1}) variances_[axis] = intensity::relative_variances(*model_, axis);
  }

  Rcpp::List describe_optimum() override {
    if (!model_->runtime().merges()) model_->runtime().with_threads_ready([&] { finish_sums(); });
    FactorShape kept = shape(1);
    if (options_.variational) kept.covariance = kept.rank;
    const FactorOutput out = allocate_factors(kept);
    intensity::write_optimum(*model_, out.arrays);
    Rcpp::List result = described(*model_, out);
    result["sharpness"] = model_->sharpness();
    result["batch_factors"] = to_r(model_->batches().factors().view());
    result["batch_shape"] = model_->batches().shape();
    if (!options_.variational) return result;
    result["relative_variances"] = both_sides(variances_);
    result["cone"] = cone_.described();
    return result;
  }

  Draws prepare_draws(const Rcpp::List& plan, const SampleOptions& options) override {
    const FactorOutput out = allocate_factors(shape(options.chains * options.kept));
    const CellList watched = cell_list(sublist(plan, "watched"), rows_, cols_);
    // Chains are slow to turn the cone, so they start from the tightest. The optimum stays as it
    // is, so that a resumed fit turns it alike.
    chains_start_ = std::make_unique<intensity::Model>(*model_);
    model_->runtime().with_threads_ready([&] { cone_.run(*chains_start_); });
    return {described(*chains_start_, out), [this, watched, arrays = out.arrays] {
              return std::make_unique<intensity::Gibbs>(*chains_start_, is_read_, watched, arrays);
            }};
  }

 private:
  void begin() {
    // With known components and a rank to find, the search adds any others.
    const Index known = known_[1].cols();
    const Index first = priors_.empty() ? std::max<Index>(known, 1) : options_.ceiling;
    if (start_[0].cols() > 0) {
      intensity::restart(*model_, start_);
    } else {
      model_->reset(intensity::flat_start(*model_, std::min(first, options_.ceiling)));
    }
    for (int axis = 0; axis < static_cast<int>(priors_.size()); ++axis) {
      model_->side(axis).hold_levels(priors_[axis].levels);
      model_->side(axis).set_prior_shapes(priors_[axis].shapes);
    }
    search_->start();
  }

  // With the prior of the rows, for loadings on columns of V that sum to 1.
  static Rcpp::List described(const intensity::Model& model, const FactorOutput& out) {
    Rcpp::NumericVector levels(model.rank());
    Rcpp::NumericVector shapes(model.rank());
    for (Index k = 0; k < model.rank(); ++k) {
      levels[k] = model.side(0).level(k) * (k < model.known() ? 1 : model.side(1).total(k));
      shapes[k] = model.side(0).prior_shape(k);
    }
    return Rcpp::List::create(Rcpp::Named("posterior") = out.list, Rcpp::Named("levels") = levels,
                              Rcpp::Named("shapes") = shapes,
                              Rcpp::Named("quadratic") = model.noise().quadratic);
  }

  FactorShape shape(Index draws) const {
    return {{rows_ + 1, cols_ + 1}, model_->rank(), draws, false, std::nullopt};
  }

  Index rows_;
  Index cols_;
  BorrowedColumns visited_;
  CellList holes_;
  std::array<Vector, 2> sizes_;
  intensity::Noise noise_;
  intensity::Batches batches_;
  bool skips_zeros_;
  std::vector<Index> heavy_;
  std::vector<int> batch_;
  double alpha_;
  intensity::Values known_;
  intensity::SearchOptions options_;
  std::vector<GivenPrior> priors_;  // of the rows and then the columns, if they are not learnt
  intensity::Values start_;
  ConeStage cone_;
  bool is_read_;                 // its factors are for a reader, as those of a pilot are not
  intensity::Values variances_;  // relative ones, at the optimum
  std::unique_ptr<intensity::Data> data_;
  std::unique_ptr<intensity::Model> model_;
  std::unique_ptr<intensity::Model> chains_start_;
  std::unique_ptr<intensity::Search> search_;
};

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_intensity_job(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::new_job(std::make_unique<qb::bind::IntensityFitter>(data, model),
                           Rcpp::List::create(data, model), control);
}
