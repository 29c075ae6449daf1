#include <numeric>

#include "bind_factors.h"
#include "bind_job.h"
#include "models/nmf/gibbs.h"
#include "models/nmf/optimiser.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

// R gives each law by its place in the list of choices, which is the order of the enums.
nmf::Prior prior(const List& spec) {
  return {
      {static_cast<nmf::EntryLaw::Kind>(field<int>(spec, "entries") - 1),
       field<double>(spec, "location"), field<double>(spec, "tail")},
      {static_cast<nmf::ScaleLaw::Kind>(field<int>(spec, "scales") - 1),
       field<double>(spec, "shape"), field<double>(spec, "rate"), field<double>(spec, "upper")}};
}

nmf::Known known(const List& spec) {
  return {Table(view(spec["means"])), Table(view(spec["variances"])),
          field<std::vector<double>>(spec, "scales")};
}

// Either `dense` has the values or `nonzero` lists them.
struct GridSource {
  explicit GridSource(const List& data)
      : holes(cell_list(data["holes"])), scale(field<double>(data, "scale")) {
    if (Rf_isMatrix(data["values"])) {
      dense = view(data["values"]);
      squares = field<double>(data, "squares");
    } else {
      dense = {nullptr, field<int>(data, "rows"), field<int>(data, "cols"), 0, 0};
      nonzero = cell_list(data["values"]);
    }
  }

  Grid grid(const Runtime& runtime) const {
    Grid made = dense.data ? Grid(dense, scale, squares, runtime)
                           : Grid(nonzero, dense.rows, dense.cols, scale, runtime);
    made.set_holes(holes, runtime);
    return made;
  }

  MatrixView dense{};
  CellList nonzero{};
  CellList holes;
  double scale;
  double squares = 0;
};

class NmfFitter : public Fitter {
 public:
  NmfFitter(const List& data, const List& spec)
      : source_(data),
        settings_{field<double>(spec, "alpha"), noise(spec), prior(spec["prior"])},
        known_(known(spec["known"])),
        take_(field<bool>(spec, "variational") ? nmf::Take::moments : nmf::Take::mode),
        ranks_{field<int>(spec, "ceiling"), field<bool>(spec, "fixed_rank")} {}

  Optimisable& build(const Runtime& runtime, bool resumed) override {
    grid_ = std::make_unique<Grid>(source_.grid(runtime));
    model_ = std::make_unique<nmf::Model>(*grid_, settings_, known_, runtime);
    optimiser_ = std::make_unique<nmf::Optimiser>(*model_, take_, ranks_);
    if (!resumed) optimiser_->start();
    return *optimiser_;
  }

  void set_alpha(double alpha) override { model_->set_alpha(alpha); }

  List describe_optimum() override {
    FactorShape kept = shape(1);
    if (take_ == nmf::Take::moments) kept.covariance = kept.rank;
    const FactorOutput out = allocate_factors(kept);
    Rcpp::NumericMatrix scales = zeros(kept.rank, 1);
    std::vector<Index> order(kept.rank);
    std::iota(order.begin(), order.end(), 0);
    nmf::write(*model_, order, nullptr, 0, {out.arrays, scales.begin()});
    return List::create(Named("posterior") = out.list, Named("scales") = scales,
                        Named("noise_shape") = model_->noise().posterior().shape);
  }

  Draws prepare_draws(const List& plan, const SampleOptions& options, double* sigma) override {
    const Index draws = options.chains * options.kept;
    const FactorOutput out = allocate_factors(shape(draws));
    Rcpp::NumericMatrix scales = zeros(model_->rank(), draws);
    return {List::create(Named("posterior") = out.list, Named("scales") = scales),
            [this, watched = cell_list(plan["watched"]),
             output = nmf::Output{out.arrays, scales.begin()},
             sigma] { return std::make_unique<nmf::Gibbs>(*model_, watched, output, sigma); }};
  }

 private:
  FactorShape shape(Index draws) const {
    return {{grid_->size(0) + 1, grid_->size(1) + 1}, model_->rank(), draws, false, std::nullopt};
  }

  GridSource source_;
  nmf::Settings settings_;
  nmf::Known known_;
  nmf::Take take_;
  nmf::RankOptions ranks_;
  std::unique_ptr<Grid> grid_;
  std::unique_ptr<nmf::Model> model_;
  std::unique_ptr<nmf::Optimiser> optimiser_;
};

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
SEXP cpp_nmf_job(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& control) {
  return qb::bind::new_job(std::make_unique<qb::bind::NmfFitter>(data, model),
                           Rcpp::List::create(data, model), control);
}
