#include <numeric>

#include "bind_cone.h"
#include "bind_factors.h"
#include "bind_job.h"
#include "models/nmf/gibbs.h"
#include "models/nmf/optimiser.h"
#include "models/nmf/tighten.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

nmf::Prior prior(const List& spec) {
  return {registered<nmf::EntryLaw>(sublist(spec, "entries")),
          registered<nmf::ScaleLaw>(sublist(spec, "scales")), field<bool>(spec, "adapts"),
          field<bool>(spec, "sparse")};
}

nmf::Known known(const List& spec, Index cols) {
  const MatrixView means = matrix(spec, "means", cols);
  const auto scales = field<std::vector<double>>(spec, "scales");
  require(scales.empty() || static_cast<Index>(scales.size()) == means.cols, "scales");
  const Index shares = has(spec, "zeros") ? means.cols : 0;
  const Vector zeros = shares > 0 ? column_vector(spec, "zeros", shares) : Vector();
  require((zeros.array() > 0 && zeros.array() < 1).all(), "zeros");
  return {Table(means), Table(matrix(spec, "variances", cols, means.cols)), scales, zeros};
}

// Either `dense` has the values or `nonzero` lists them.
struct GridSource {
  explicit GridSource(const List& data)
      : dense{nullptr, whole(data, "rows", 1), whole(data, "cols", 1), 0, 0},
        holes(cells(data, "holes", has(sublist(data, "holes"), "value"))),
        scale(magnitude(data, "scale")) {
    if (Rf_isMatrix(element(data, "values"))) {
      dense = matrix(data, "values", dense.rows, dense.cols);
      squares = field<double>(data, "squares");
    } else {
      nonzero = cells(data, "values", true);
    }
  }

  CellList cells(const List& list, const char* name, bool valued = false) const {
    return cell_list(sublist(list, name), dense.rows, dense.cols, valued);
  }

  Grid grid(const Runtime& runtime) const {
    Grid made = dense.data ? Grid(dense, scale, squares, runtime)
                           : Grid(nonzero, dense.rows, dense.cols, scale, runtime);
    made.set_holes(holes, runtime);
    return made;
  }

  MatrixView dense;
  CellList nonzero{};
  CellList holes;
  double scale;
  double squares = 0;
};

class NmfFitter : public Fitter {
 public:
  NmfFitter(const List& data, const List& spec)
      : source_(data),
        settings_{magnitude(spec, "alpha"), noise(spec), prior(sublist(spec, "prior")),
                  !has(spec, "shears") || field<bool>(spec, "shears")},
        known_(known(sublist(spec, "known"), source_.dense.cols)),
        take_(field<bool>(spec, "variational") ? Take::moments() : Take::mode()),
        ranks_{whole(spec, "ceiling", known_.means.cols()), field<bool>(spec, "fixed_rank")},
        start_(start_factors(spec, source_.dense.rows, source_.dense.cols,
                             {known_.means.cols() + 1, ranks_.ceiling + 1})),
        cone_(spec, {source_.dense.rows, source_.dense.cols}),
        is_read_(has(spec, "cone")) {}

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    grid_ = std::make_unique<Grid>(source_.grid(runtime));
    model_ = std::make_unique<nmf::Model>(*grid_, settings_, known_, runtime);
    optimiser_ = std::make_unique<nmf::Optimiser>(*model_, take_, ranks_);
    if (!resumed) optimiser_->start(start_);
    search_ = std::make_unique<RankSearch>(*optimiser_, nmf::Optimiser::kSettled);
    return *search_;
  }

  void set_alpha(double alpha) override { model_->set_alpha(alpha); }

  List describe_optimum() override {
    std::array<Table, 2> relative;
    if (is_read_)
      model_->runtime().with_threads_ready([&] {
        cone_.run(*model_);
        for (const int axis : {0, 1}) relative[axis] = nmf::relative_variances(*model_, axis);
      });
    FactorShape kept = shape(1);
    if (take_.is_moments()) kept.covariance = kept.rank;
    const FactorOutput out = allocate_factors(kept);
    Rcpp::NumericMatrix scales = zeros(kept.rank, 1);
    std::vector<Index> order(kept.rank);
    std::iota(order.begin(), order.end(), 0);
    nmf::write(*model_, order, Take::moments(), 0, {out.arrays, scales.begin()});
    List result = List::create(Named("posterior") = out.list, Named("scales") = scales,
                               Named("zeros") = zero_shares(), Named("cone") = cone_.described(),
                               Named("last_sigma") = model_->noise().sd(),
                               Named("noise_shape") = model_->noise().posterior().shape);
    if (is_read_) result["relative_variances"] = both_sides(relative);
    return result;
  }

  Draws prepare_draws(const List& plan, const SampleOptions& options) override {
    Rcpp::NumericMatrix sigmas = zeros(options.kept, options.chains);
    const Index draws = options.chains * options.kept;
    const FactorOutput out = allocate_factors(shape(draws));
    Rcpp::NumericMatrix scales = zeros(model_->rank(), draws);
    return {List::create(Named("posterior") = out.list, Named("scales") = scales,
                         Named("zeros") = zero_shares(), Named("sigma") = sigmas),
            [this, watched = source_.cells(plan, "watched"),
             output = nmf::Output{out.arrays, scales.begin()}, sigma = sigmas.begin()] {
              return std::make_unique<nmf::Gibbs>(*model_, watched, output, sigma);
            }};
  }

 private:
  Rcpp::NumericVector zero_shares() const { return to_r(model_->zeros(0).shares()); }

  FactorShape shape(Index draws) const {
    return {{grid_->size(0) + 1, grid_->size(1) + 1}, model_->rank(), draws, false, std::nullopt};
  }

  GridSource source_;
  nmf::Settings settings_;
  nmf::Known known_;
  Take take_;
  nmf::RankOptions ranks_;
  std::array<Table, 2> start_;
  ConeStage cone_;
  bool is_read_;  // its factors are for a reader, as those of a pilot are not
  std::unique_ptr<Grid> grid_;
  std::unique_ptr<nmf::Model> model_;
  std::unique_ptr<nmf::Optimiser> optimiser_;
  std::unique_ptr<RankSearch> search_;
};

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_nmf_job(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::new_job(std::make_unique<qb::bind::NmfFitter>(data, model),
                           Rcpp::List::create(data, model), control);
}
