#include "bind_factors.h"
#include "bind_path.h"
#include "models/completion/gibbs.h"
#include "models/completion/output.h"
#include "models/completion/variational.h"

namespace qb::bind {
namespace {

using Rcpp::List;
using Rcpp::Named;

completion::Settings settings(const List& model) {
  return {field<double>(model, "alpha"),        noise(model),
          field<bool>(model, "offsets"),        inverse_gamma(model["component_prior"]),
          inverse_gamma(model["offset_prior"]), field<double>(model, "level_variance"),
          field<double>(model, "detection")};
}

// A VB fit, which is also where the sampler starts.
struct Fitted {
  Fitted(const List& data, const List& spec, const List& control, const Progress& report)
      : threads(runtime(control)),
        cells(cell_list(data), field<int>(data, "rows"), field<int>(data, "cols"),
              field<double>(data, "centre"), field<double>(data, "scale"), threads),
        model(cells, settings(spec), threads),
        vb(model, {field<int>(spec, "start_rank"), field<int>(spec, "ceiling"),
                   field<bool>(spec, "fixed_rank")}),
        result(optimise(vb, optimise_options(control), report)) {}

  FactorShape shape(Index draws) const {
    return {{model.side(0).size() + 1, model.side(1).size() + 1},
            model.rank(),
            draws,
            model.settings().offsets,
            std::nullopt};
  }

  Runtime threads;
  Cells cells;
  completion::Model model;
  completion::Variational vb;
  Optimised result;
};

List describe_vb(Fitted& fit) {
  FactorShape shape = fit.shape(1);
  shape.covariance = packed_size(fit.model.dimension());
  const FactorOutput out = allocate_factors(shape);
  completion::write_moments(fit.model, out.arrays);
  return List::create(Named("posterior") = out.list, Named("trace") = to_r(fit.result.trace),
                      Named("converged") = fit.result.converged,
                      Named("noise_shape") = fit.model.noise().posterior().shape,
                      Named("repeats") = static_cast<double>(fit.cells.repeats()));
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
  const FactorOutput out = allocate_factors(start.shape(options.chains * options.kept));
  Rcpp::NumericMatrix sigma = allocate(options.kept, options.chains);
  const CellList watched = cell_list(sampler["watched"]);
  const ChainMaker make_chain = [&] {
    return std::make_unique<completion::Gibbs>(start.model, watched,
                                               completion::GibbsOutput{out.arrays, sigma.begin()});
  };
  const Trace trace = sample(make_chain, options, report);
  return List::create(Named("posterior") = out.list, Named("trace") = to_r(trace),
                      Named("sigma") = sigma,
                      Named("repeats") = static_cast<double>(start.cells.repeats()));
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
