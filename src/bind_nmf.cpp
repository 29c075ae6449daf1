#include <numeric>

#include "bind_factors.h"
#include "bind_path.h"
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

Grid make_grid(const List& data, const Runtime& threads) {
  const auto scale = field<double>(data, "scale");
  Grid grid = Rf_isMatrix(data["values"])
                  ? Grid(view(data["values"]), scale, field<double>(data, "squares"))
                  : Grid(cell_list(data["values"]), field<int>(data, "rows"),
                         field<int>(data, "cols"), scale, threads);
  grid.set_holes(cell_list(data["holes"]), threads);
  return grid;
}

// A MAP or VB fit. The sampler starts from the second.
struct Fitted {
  Fitted(const List& data, const List& spec, nmf::Take take, const List& control,
         const Progress& report)
      : threads(runtime(control)),
        grid(make_grid(data, threads)),
        model(grid, {field<double>(spec, "alpha"), noise(spec), prior(spec["prior"])},
              known(spec["known"]), threads),
        optimiser(model, take, {field<int>(spec, "ceiling"), field<bool>(spec, "fixed_rank")}),
        result(optimise(optimiser, optimise_options(control), report)) {}

  FactorShape shape(Index draws) const {
    return {{grid.size(0) + 1, grid.size(1) + 1}, model.rank(), draws, false, std::nullopt};
  }

  Runtime threads;
  Grid grid;
  nmf::Model model;
  nmf::Optimiser optimiser;
  Optimised result;
};

List describe_optimum(const Fitted& fit, bool variational) {
  FactorShape shape = fit.shape(1);
  if (variational) shape.covariance = shape.rank;
  const FactorOutput out = allocate_factors(shape);
  Rcpp::NumericMatrix scales = allocate(shape.rank, 1);
  std::vector<Index> order(shape.rank);
  std::iota(order.begin(), order.end(), 0);
  nmf::write(fit.model, order, nullptr, 0, {out.arrays, scales.begin()});
  return List::create(Named("posterior") = out.list, Named("scales") = scales,
                      Named("trace") = to_r(fit.result.trace),
                      Named("converged") = fit.result.converged,
                      Named("noise_shape") = fit.model.noise().posterior().shape);
}

List optimise_nmf(const List& data, const List& spec, bool variational, const List& control,
                  const Progress& report) {
  Fitted fit(data, spec, variational ? nmf::Take::moments : nmf::Take::mode, control, report);
  return follow_path(
      spec, [&] { return describe_optimum(fit, variational); },
      [&](double alpha) {
        fit.model.set_alpha(alpha);
        fit.result = optimise(fit.optimiser, optimise_options(control), report);
      });
}

List sample_nmf(const List& data, const List& spec, const List& control, const List& sampler,
                const Progress& report) {
  const Fitted start(data, spec, nmf::Take::moments, sampler["start_control"], [](Index) {});
  const List plan = field<Rcpp::Function>(sampler, "plan")(static_cast<int>(start.model.rank()));
  const SampleOptions options = sample_options(control, field<int>(plan, "kept"));
  const Index draws = options.chains * options.kept;
  const FactorOutput out = allocate_factors(start.shape(draws));
  Rcpp::NumericMatrix scales = allocate(start.model.rank(), draws);
  Rcpp::NumericMatrix sigma = allocate(options.kept, options.chains);
  const CellList watched = cell_list(sampler["watched"]);
  const ChainMaker make_chain = [&] {
    return std::make_unique<nmf::Gibbs>(start.model, watched,
                                        nmf::Output{out.arrays, scales.begin()}, sigma.begin());
  };
  const Trace trace = sample(make_chain, options, report);
  return List::create(Named("posterior") = out.list, Named("scales") = scales,
                      Named("trace") = to_r(trace), Named("sigma") = sigma);
}

}  // namespace
}  // namespace qb::bind

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_nmf_optimise(const Rcpp::List& data, const Rcpp::List& model, bool variational,
                            const Rcpp::List& control, const Rcpp::Function& report) {
  return qb::bind::optimise_nmf(data, model, variational, control, qb::bind::progress(report));
}

// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_nmf_gibbs(const Rcpp::List& data, const Rcpp::List& model, const Rcpp::List& control,
                         const Rcpp::List& sampler, const Rcpp::Function& report) {
  return qb::bind::sample_nmf(data, model, control, sampler, qb::bind::progress(report));
}
