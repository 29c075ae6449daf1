#include "bind_target.h"
#include "models/tensor/posterior.h"
#include "models/tensor/variational.h"

namespace qb::bind {
namespace {

tensor::Places tensor_places(const Rcpp::List& index, const std::vector<Index>& sizes) {
  require(sizes.size() >= 3 && static_cast<std::size_t>(index.size()) == sizes.size(), "index");
  tensor::Places places{Rf_xlength(VECTOR_ELT(index, 0)), {}};
  for (R_xlen_t k = 0; k < index.size(); ++k) {
    require(sizes[k] > 0, "sizes");
    places.indices.push_back(indices(VECTOR_ELT(index, k), "index", places.count, 1, sizes[k]));
  }
  return places;
}

Rcpp::List tensor_moments(const tensor::Model& model) {
  Rcpp::List slots(model.modes());
  Rcpp::List log_noise(model.modes());
  for (int mode = 0; mode < model.modes(); ++mode) {
    Rcpp::NumericMatrix moments =
        allocate(model.moments(mode).cols(), model.moments(mode).rows() + 1);
    tensor::write_moments(model, mode, moments.begin());
    slots[mode] = moments;
    log_noise[mode] = to_r(model.log_noise(mode));
  }
  return Rcpp::List::create(Rcpp::Named("slots") = slots, Rcpp::Named("log_noise") = log_noise,
                            Rcpp::Named("sigma") = std::sqrt(model.typical_noise()));
}

// The `plan` has the `control`, the `ceiling`, and a function of the columns for
// the draws `kept`.
Rcpp::List tensor_draws(tensor::Model start, const tensor::Places& watched, const Rcpp::List& plan,
                        const Progress& report, Trace& trace) {
  SampleOptions options = sample_options(sublist(plan, "control"), 0);
  tensor::try_spares(start, whole(plan, "ceiling", 0), options.seed);
  options.kept =
      Rcpp::as<int>(field<Rcpp::Function>(plan, "kept")(static_cast<int>(start.columns())));
  Rcpp::NumericMatrix sigma = zeros(options.kept * options.chains, 1);
  tensor::Draws out{sigma.nrow(), {}, {}, sigma.begin()};
  Rcpp::List slots(start.modes());
  Rcpp::List log_noise(start.modes());
  for (int mode = 0; mode < start.modes(); ++mode) {
    const Index size = start.cells()[mode].size();
    slots[mode] = zeros(start.columns() * out.count, size + 1);
    log_noise[mode] = zeros(size, 1);
    out.entries.push_back(REAL(VECTOR_ELT(slots, mode)));
    out.log_noise.push_back(REAL(VECTOR_ELT(log_noise, mode)));
  }
  trace = sample([&] { return std::make_unique<tensor::Gibbs>(start, watched, out); }, options,
                 report, [](const Trace&) { return Index{0}; });
  return Rcpp::List::create(Rcpp::Named("slots") = slots, Rcpp::Named("log_noise") = log_noise,
                            Rcpp::Named("sigma") = sigma);
}

}  // namespace
}  // namespace qb::bind

// Fits by VB. If the model has a `plan`, a sampler goes on from there.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_tensor_fit(const Rcpp::List& data, const Rcpp::List& model,
                          const Rcpp::List& control, const Rcpp::Function& report) {
  namespace bind = qb::bind;
  namespace tensor = qb::tensor;
  using Kind = qb::completion::LineNoise::Kind;
  const qb::Runtime runtime = bind::runtime(control);
  const auto given = bind::field<std::vector<int>>(data, "sizes");
  const std::vector<qb::Index> sizes(given.begin(), given.end());
  const tensor::Places places = bind::tensor_places(bind::sublist(data, "index"), sizes);
  const tensor::Tensor cells = tensor::sort_cells(
      {places.count, sizes, places.indices, bind::doubles(data, "value", places.count),
       bind::field<double>(data, "centre"), bind::magnitude(data, "scale")},
      runtime);
  const tensor::Settings settings{
      bind::magnitude(model, "alpha"),
      bind::noise(model),
      bind::field<std::vector<bool>>(model, "uneven"),
      bind::field<bool>(model, "free_noise") ? Kind::free : Kind::moderate,
      bind::field<bool>(model, "offsets"),
      bind::inverse_gamma(bind::sublist(model, "offset_prior")),
      bind::inverse_gamma(bind::sublist(model, "component_prior"))};
  bind::require(settings.uneven.size() == sizes.size(), "uneven");
  tensor::Variational fit({cells, settings, runtime}, {bind::whole(model, "ceiling", 0),
                                                       bind::field<bool>(model, "fixed_rank")});
  qb::RankSearch search(fit, bind::magnitude(model, "search_tolerance"));
  const bool sampled = bind::has(model, "plan");
  qb::Optimised run = qb::optimise(search, bind::optimise_options(control),
                                   sampled ? [](qb::Index) {} : bind::progress(report));
  const Rcpp::List posterior =
      sampled ? bind::tensor_draws(fit.model(),
                                   bind::tensor_places(bind::sublist(model, "watched"), sizes),
                                   bind::sublist(model, "plan"), bind::progress(report), run.trace)
              : bind::tensor_moments(fit.model());
  return Rcpp::List::create(
      Rcpp::Named("posterior") = posterior, Rcpp::Named("trace") = bind::to_r(run.trace),
      Rcpp::Named("converged") = run.converged,
      Rcpp::Named("repeats") = static_cast<int>(tensor::count_repeats(cells[0])));
}

// A row for each cell. `reading` has the `first` of each slot's numbers to read, from 0, and the
// number of `runs` to combine with the `coefficients`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericMatrix cpp_tensor_cells(const Rcpp::List& slots, const Rcpp::List& index,
                                     const Rcpp::List& reading, const Rcpp::List& control) {
  namespace bind = qb::bind;
  qb::tensor::Slots all{{}, 0};
  std::vector<qb::Index> sizes;
  for (R_xlen_t k = 0; k < slots.size(); ++k) {
    const qb::MatrixView mode = bind::view(VECTOR_ELT(slots, k), "slots");
    bind::require(k == 0 || mode.rows == all.width, "slots");
    all.width = mode.rows;
    all.modes.push_back(mode.data);
    sizes.push_back(mode.cols);
  }
  const qb::tensor::Places cells = bind::tensor_places(index, sizes);
  const qb::Index run = Rf_xlength(bind::element(reading, "coefficients"));
  const qb::Vector coefficients = bind::column_vector(reading, "coefficients", run);
  const qb::Index first = bind::whole(reading, "first", 0);
  const qb::Index runs = bind::whole(reading, "runs", 1);
  bind::require(first + runs * run <= all.width, "slots");
  Rcpp::NumericMatrix out = bind::zeros(cells.count, runs);
  if (run == 0) return out;
  qb::tensor::combine_slots(all, cells, {first, first + runs * run}, coefficients, out.begin(),
                            bind::runtime(control));
  return out;
}
